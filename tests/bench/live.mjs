// Sampling known_split, beside perf record with the same event and copy size.
import assert from 'node:assert/strict';
import test from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';
import {report, serve, stackwire, start, startTracing, workload} from '../e2e/harness.mjs';
import {inBench, inTurn, printPair, run, timed} from './measure.mjs';

const perfRecord = rate => ['perf', 'record', '-q', '-N', '-e', 'cpu-clock', '-F', rate, '--call-graph', 'dwarf,16384', '-o', inBench('live.data')];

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

test('CPU time', async () => {
  /** The seconds that the program used, and those of all else. */
  const under = (...recorder) => () => {
    const {stdout, stderr} = run('time', '-f', 'used %U %S', ...recorder, workload('known_split'), '--rounds', 1500);
    const program = Number(/total wall \S+ s cpu (\S+)/.exec(stdout)[1]);
    const [, user, system] = /used (\S+) (\S+)/.exec(stderr).map(Number);
    if (recorder[0] === stackwire) assert.deepEqual(report(inBench('out.json')).losses, {});
    return {program, recorder: user + system - program};
  };
  for (const rate of [1000, 4000]) {
    const [alone, ...tools] = await inTurn(
        [under(), under(stackwire, 'record', '--rate', rate, '-o', inBench('out.json'), '--'), under(...perfRecord(rate), '--')]);
    const cells = tools.map(({program, recorder}) => `${(100 * (program / alone.program - 1)).toFixed(1)}% | ${recorder.toFixed(2)} s`);
    console.log(`| ${rate} Hz | ${cells.join(' | ')} |`);
  }
});
