// The size of the trace of 10 s of known_split, and the time from Stop to its chart in the Performance panel.
// BASELINE may name another stackwire to compare with. Each build makes its own recording, and serves it.
import fs from 'node:fs';
import test from 'node:test';
import {panel, report, stackwire, start, workload} from '../e2e/support/harness.mjs';
import {inBench, inRounds, mediansOf, ratioOf, run, timesText} from './measure.mjs';

async function recordAndServe(t, name, build) {
  const trace = inBench(`known_split-${name}.json`);
  const {stdout} = run(build, 'record', '-o', trace, '--', workload('known_split'), '--seconds', 10);
  // The number of samples and preemptions depends on how much of the machine the program gets.
  console.log(`${name}: ${(fs.statSync(trace).size / 1e6).toFixed(2)} MB for ${report(trace).samples} samples ` +
      `and ${/total wall .* cpu (.*)/.exec(stdout)[1]} of CPU time`);
  const server = start(t, build, ['serve', '--port', 0, trace]);
  const [, page] = await server.printed(/DevTools listening on (ws:\S+)\n/);
  const [{webSocketDebuggerUrl}] = await (await fetch(`http://${new URL(page).host}/json/list`)).json();
  return async () => ({ms: (await panel(t, `bench-${name}`, webSocketDebuggerUrl, '--seconds', 0.1)).msToFlameChart});
}

test('ten seconds of known_split', async t => {
  const steps = [await recordAndServe(t, 'stackwire', stackwire)];
  if (process.env.BASELINE) steps.push(await recordAndServe(t, 'baseline', process.env.BASELINE));
  const [ours, baseline] = await inRounds(steps);
  console.log(`From Stop to the chart: ${mediansOf(ours).ms} ms`);
  if (baseline) console.log(`The baseline takes ${mediansOf(baseline).ms} ms, ${timesText(ratioOf(baseline, ours, 'ms'))} times as long.`);
});
