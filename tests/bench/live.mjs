// Live sampling, beside perf record with the same event and rate.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';
import {residentMiB} from '../e2e/support/churn.mjs';
import {report, serve, stackwire, start, startTracing, workload} from '../e2e/support/harness.mjs';
import {costs} from '../e2e/support/native.mjs';
import {cpuUnder, inBench, inTurn, printPair, timed} from './measure.mjs';

const perfRecord = (rate, unwinding = 'dwarf,16384') => ['perf', 'record', '-q', '-N', '-e', 'cpu-clock', '-F', rate, '--call-graph', unwinding, '-o', inBench('live.data')];

test('from Stop to the last byte', async t => {
  /** The program is held still at the stop, so that neither tool has to share the cores with it. */
  async function afterTenSeconds(begin) {
    const program = start(t, workload('known_split'), ['--seconds', 60]);
    const stop = await begin(program.pid);
    await sleep(10_000);
    program.child.kill('SIGSTOP');
    const before = performance.now();
    await stop();
    const wall = (performance.now() - before) / 1000;
    await program.stop('SIGKILL');
    return {wall};
  }
  const [ours, perf] = await inTurn([
    () => afterTenSeconds(async pid => (await startTracing(t, (await serve(t, '--pid', pid)).page)).stop),
    () => afterTenSeconds(async pid => {
      const recorder = start(t, 'perf', [...perfRecord(1000).slice(1), '-p', pid]);
      return async () => {
        await recorder.stop('SIGINT');
        timed('perf', 'script', '--no-inline', '-i', inBench('live.data'));
      };
    })], 3);
  printPair('from Stop to the last byte', ours, 'perf record, perf script', perf);
});

const under = (command, ...recorder) => () => {
  const seconds = cpuUnder(recorder, command);
  if (recorder[0] === stackwire) assert.deepEqual(Object.keys(report(inBench('out.json')).losses).filter(loss => loss !== 'thread_not_sampled'), []);
  return seconds;
};

test('CPU time', async () => {
  console.log('| Work | stackwire | `--unwind fp` | perf, DWARF | perf -g |');
  for (const [work, rate, command] of [
    ['CPU-bound', 1000, costs('cpu', 100_000)],
    ['CPU-bound', 4000, costs('cpu', 100_000)],
    ['System calls', 1000, costs('calls', 100_000)],
    // On one core, since waking another one in a virtual machine takes a time that varies severalfold.
    ['Switches', 1000, ['taskset', '-c', 0, 'perf', 'bench', 'sched', 'pipe', '-l', 400_000]],
    ['1,000 threads', 1000, costs('cpu', 100_000, 1000)],
  ]) {
    const record = (...flags) => [stackwire, 'record', '--rate', rate, ...flags, '-o', inBench('out.json'), '--'];
    const recorders = [[], record(), record('--unwind', 'fp'), [...perfRecord(rate), '--'], [...perfRecord(rate, 'fp'), '--']];
    const [alone, ...tools] = await inTurn(recorders.map(recorder => under(command, ...recorder)));
    const cells = tools.map(({program, recorder}) => `${(100 * (program / alone.program - 1)).toFixed(1)}%, ${recorder.toFixed(2)} s`);
    console.log(`| ${work}, ${rate / 1000} kHz | ${cells.join(' | ')} |`);
  }
});

test('the flight recorder on two busy cores', async t => {
  const SECONDS = 40;
  const program = start(t, workload('known_split'), ['--seconds', 600]);
  const cpuSeconds = ({pid}) => fs.readdirSync(`/proc/${pid}/task`)
      .reduce((sum, tid) => sum + parseInt(fs.readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8')) / 1e9, 0);
  const flagSets = [[], ['--no-waits'], ['--no-waits', '--unwind', 'fp']];
  const servers = await Promise.all(flagSets.map(flags => serve(t, '--keep', '30s', '--rate', 100, ...flags, '--pid', program.pid)));
  await sleep(5000);
  const before = servers.map(cpuSeconds);
  await sleep(SECONDS * 1000);
  servers.forEach((server, i) => console.log(
      `| ${flagSets[i].join(' ')} | ${(100 * (cpuSeconds(server) - before[i]) / (2 * SECONDS)).toFixed(2)}% | ${residentMiB(server).toFixed(0)} MiB |`));
});
