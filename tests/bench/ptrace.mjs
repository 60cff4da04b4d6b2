// What the ptrace sampler costs a program, and whether it blames the functions that perf events do.
import os from 'node:os';
import test from 'node:test';
import {report, stackwire, start, sumOf, workload} from '../e2e/support/harness.mjs';
import {costs, secondsIn} from '../e2e/support/native.mjs';
import {inBench, inTurn, run} from './measure.mjs';

/** Runs the command under `stackwire record` with these flags, or alone. */
function measured(command, flags) {
  const file = inBench('out.json');
  const recorder = flags ? [stackwire, 'record', '-o', file, ...flags, '--'] : [];
  const {stdout, stderr} = run('time', '-f', 'used %U %S', ...recorder, ...command);
  const {wall, cpu} = secondsIn(stdout);
  if (!flags) return {wall};
  const [, user, system] = /used (\S+) (\S+)/.exec(stderr).map(Number);
  const result = report(file);
  return {
    wall,
    rate: sumOf(result, 'main', 'total_samples') / cpu,
    load: 100 * (user + system - cpu) / wall,
    share: sumOf(result, 'work') / 1e4 / cpu,
  };
}

const SAMPLERS = [['--sampler', 'perf'], ['--sampler', 'ptrace']];

test('what a program pays', async () => {
  console.log('| Work | perf events | ptrace | `--wall` | ptrace\'s samples a second | Its own use of a core |');
  for (const [name, command] of [
    ['CPU-bound', costs('cpu', 150_000)],
    ['System calls', costs('calls', 150_000)],
    ['CPU-bound, beside 2,000 parked threads', costs('cpu', 150_000, 2000)],
  ]) {
    const [alone, ...under] = await inTurn([null, ...SAMPLERS, ['--wall']].map(flags => () => measured(command, flags)));
    const slower = under.map(({wall}) => `${(100 * (wall / alone.wall - 1)).toFixed(1)}%`);
    console.log(`| ${name} | ${slower.join(' | ')} | ${Math.round(under[1].rate)} | ${Math.round(under[1].load)}% |`);
  }
});

test('the share of work() in a loop with clock()', async t => {
  for (const cores of ['Idle', 'Busy']) {
    if (cores === 'Busy') os.cpus().forEach(() => start(t, workload('shapes'), ['deep', 600]));
    const results = await inTurn(SAMPLERS.map(flags => () => measured(costs('clock', 150_000, 200), flags)));
    console.log(`| ${cores} | ${results.map(({share}) => `${share.toFixed(1)}%`).join(' | ')} |`);
  }
});
