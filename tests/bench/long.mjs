// How long the panel takes to open ten minutes of 8 threads at 1 kHz, and how true the shares are.
import fs from 'node:fs';
import test from 'node:test';
import {panel, report, reportOf, serve, stackwire, startTracing} from '../e2e/support/harness.mjs';
import {inBench, largeProfile, run} from './measure.mjs';

test('a long recording', async t => {
  const files = Array.from({length: 8}, (_, thread) => inBench(`CPU.0.0.100.${thread}.1.cpuprofile`));
  for (const file of files) fs.copyFileSync(largeProfile('cpuprofile', 600_000), file);
  const trace = inBench('long.json');
  run(stackwire, 'convert', ...files, '-o', trace);
  const server = await serve(t, trace);
  const {msToFlameChart} = await panel(t, 'long', server.page, '--seconds', 0.1, '--timeout', 300);

  const [whole, downsampled] = [report(trace), reportOf((await (await startTracing(t, server.page)).stop()).events)];
  const busy = whole.threads.reduce((sum, thread) => sum + thread.busy_us, 0);
  const shown = new Map(downsampled.functions.map(row => [row.name, row.total_us]));
  const errors = whole.functions.filter(row => row.total_us > busy / 100)
      .map(row => 100 * Math.abs(row.total_us - (shown.get(row.name) ?? 0)) / busy);
  console.log(`${whole.samples} samples open in ${msToFlameChart} ms. Of ${errors.length} functions above 1%, ` +
      `the worst is off by ${Math.max(...errors).toFixed(3)} points.`);
});
