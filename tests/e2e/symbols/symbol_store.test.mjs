// The memory and files that a server keeps for the programs that it has sampled. tests/bench/churn.mjs watches for ten minutes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {newJitNames, residentMiB, shortLivedBinaries} from '../support/churn.mjs';
import {assertEstimate, measuredAgain, reportOf, scratch, serve, start, startTracing, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {recordFor} from '../support/waiting.mjs';

async function reportAfter(t, server, ms) {
  const tracing = await startTracing(t, server.page);
  await recordFor(ms);
  return reportOf((await tracing.stop()).events);
}

/** The files under `folder` that the server has open or mapped. */
function filesHeld({pid}, folder) {
  const open = fs.readdirSync(`/proc/${pid}/fd`).flatMap(fd => {
    try {
      return fs.readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  return [...open, ...fs.readFileSync(`/proc/${pid}/maps`, 'utf8').split('\n')].filter(line => line.includes(folder));
}

/**
 * How many MiB a server's peak memory usually grows from one of the `stages` of `progress` to the next. A leak grows at every
 * stage, while the allocator takes a single step now and then, so this is the median. The stages count from when the server
 * first names a function that `isExpected`, because until then it is still loading the symbols that every program needs.
 */
async function growthOf(t, server, isExpected, progress, stages) {
  const isNamed = async () => (await reportAfter(t, server, 0)).functions.some(isExpected);
  await until('the first name', isNamed, 90);
  const origin = progress();
  let peak = 0;
  const peaks = [];
  for (const stage of stages) {
    await until(`stage ${stage}`, () => (peak = Math.max(peak, residentMiB(server))) && progress() - origin >= stage, 90);
    peaks.push(peak);
  }
  t.diagnostic(`peaks in MiB: ${peaks.map(each => each.toFixed(1)).join(' ')}`);
  await until('a name at the end', isNamed);
  const steps = peaks.slice(1).map((each, i) => each - peaks[i]).sort((a, b) => a - b);
  return steps[steps.length >> 1];
}

test('--keep levels off on short-lived binaries', t => measuredAgain(t, async t => {
  const folder = scratch(t);
  const server = await serve(t, '--keep', '1s', '--', ...shortLivedBinaries(folder));
  const binaries = () => Math.max(0, ...fs.readdirSync(folder).map(name => Number(name.slice('app'.length))));
  const growth = await growthOf(t, server, row => row.name === 'main' && /^app\d+$/.test(row.library), binaries, [200, 250, 300, 350, 400, 450]);
  assertEstimate(growth < 3, `it grows by ${growth} MiB for each 50 binaries`);
  await server.stop();
}));

test('--keep levels off on a program that keeps compiling', t => measuredAgain(t, async t => {
  const server = await serve(t, '--keep', '1s', '--', ...newJitNames(60));
  const growth = await growthOf(t, server, row => row.name.startsWith('compiled_'), () => performance.now() / 1000, [2, 3, 4, 5, 6, 7]);
  // The program writes 4 MiB of names a second.
  assertEstimate(growth < 1, `it grows by ${growth} MiB a second`);
}));

test('symbols stay cached after Stop, files do not stay open, and a new debug file is found', async t => {
  const folder = scratch(t);
  const [app, debug] = [path.join(folder, 'app'), path.join(scratch(t), 'app.debug')];
  succeed('objcopy', ['--only-keep-debug', workload('known_split'), debug]);
  succeed('objcopy', ['--strip-debug', `--add-gnu-debuglink=${debug}`, workload('known_split'), app]);
  const server = await serve(t, '--pid', start(t, app, ['--seconds', 60]).pid);
  assert.equal(sumOf(await reportAfter(t, server, 400), 'inline_inner'), 0);

  fs.copyFileSync(debug, `${app}.debug`);
  const bytesRead = async () => {
    const count = () => Number(/rchar: (\d+)/.exec(fs.readFileSync(`/proc/${server.pid}/io`, 'utf8'))[1]);
    const before = count();
    assert.ok(sumOf(await reportAfter(t, server, 400), 'inline_inner') > 0);
    assert.deepEqual(filesHeld(server, folder), []);
    return count() - before;
  };
  const first = await bytesRead();
  // Any recording may be the first to sample some library, whose debug file is then read.
  const second = Math.min(await bytesRead(), await bytesRead(), await bytesRead());
  assert.ok(first - second > fs.statSync(debug).size / 2, `${first} bytes read, then ${second}`);
});
