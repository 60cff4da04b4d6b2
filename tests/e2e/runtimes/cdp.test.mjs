// Recording Node.js, Deno and React Native through the inspector protocol.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import {
  assertEstimate, assertNear, isOldNode, lacks, measuredAgain, now, report, reportOf, scratch, serve, stackwire, start, startTracing, sumOf, until,
} from '../support/harness.mjs';
import {metro} from '../support/metro.mjs';
import {assertSplit, deno, eventsOf, freePort, headerOf, markersOf, node, record, samplesIn, script} from '../support/runtimes.mjs';
import {recordFor} from '../support/waiting.mjs';

test('every worker of Node.js is recorded, including a short-lived one, and Node.js exits when it is done', t => measuredAgain(t, async t => {
  const program = await node(t);
  program.child.stdin.write('steady\n');
  await program.printed(/started steady/);
  const recording = record(t, ...program.source);
  await recording.printed(/recording/);
  program.child.stdin.write('brief\n');
  await program.printed(/done brief/);
  await recordFor(1000);
  program.child.stdin.end();

  const result = report(await recording.finished());
  assert.equal((await program.exited)[0], 0);
  assertSplit(result);
  assert.deepEqual(result.threads.map(({pid, name}) => [pid, name]).sort(),
      ['main', 'worker 1 steady', 'worker 2 brief'].map(name => [program.pid, name]));
  assertEstimate(sumOf(result, 'briefWork', 'total_samples') > 20);
  assert.deepEqual(result.losses, {thread_not_sampled: 1}, 'Node.js ends the steady worker without notice');
}));

test('the time in which Node is blocked is wall time, and is not added to CPU time', async t => {
  if (isOldNode(t)) return;
  const port = await freePort();
  const recording = record(t, '--cdp', port, '--', process.execPath, `--inspect-wait=127.0.0.1:${port}`, script('sync_wait.js'));
  const file = await recording.finished();

  const ofRuntime = report(file, '--process', 'Node.js');
  assert.equal(ofRuntime.metric.name, 'wall');
  assert.ok(sumOf(ofRuntime, 'execSync', 'total_us') > 500_000);
  const used = Number(/cpu (\d+)/.exec(recording.out)[1]);
  const cpu = report(file, '--metric', 'cpu').metric.total / 1000;
  assert.ok(cpu < used + 300_000, `${cpu} us of CPU time, and it used ${used}`);
});

test('Deno is recorded by the URL that it prints', t => measuredAgain(t, async t => {
  if (lacks(t, 'deno')) return;
  const program = await deno(t);
  program.child.stdin.write('steady\n');
  await program.printed(/started steady/);
  const recording = record(t, '--cdp', program.url, '--duration', '1.2s');
  const result = report(await recording.finished());
  assert.match(recording.err, /attached to Deno workers\.js/);
  assertSplit(result);
  assert.equal(result.threads.filter(thread => thread.samples > 0).length, 2);
  assert.deepEqual(result.losses, {});
}));

for (const [name, command, flag, depth] of [
  ['Node.js', [process.execPath], '--inspect-wait', 2],
  ['Node.js', [process.execPath], '--inspect-brk', 2],
  ['Deno', ['deno', 'run', '--no-config', '--allow-read'], '--inspect-wait', 1],
]) {
  test(`${name} under ${flag} runs its workers, and exits with its own status`, async t => {
    if (name === 'Deno' ? lacks(t, 'deno') : flag === '--inspect-wait' && isOldNode(t)) return;
    const [port, file] = [await freePort(), path.join(scratch(t), 'trace.json')];
    const recording = start(t, stackwire,
        ['record', '-o', file, '--cdp', port, '--', ...command, `${flag}=127.0.0.1:${port}`, script('nested_workers.js'), depth],
        {env: {...process.env, DENO_NO_UPDATE_CHECK: '1'}});
    await until(() => `the end, after: ${recording.err}`, () => recording.child.exitCode !== null);
    assert.equal(recording.child.exitCode, 3, recording.err);
    const result = report(file, '--process', `${name} nested_workers.js`);
    const sampled = result.threads.filter(thread => thread.process === `${name} nested_workers.js` && thread.samples > 0);
    assert.equal(sampled.length, depth + 1, JSON.stringify(result.threads));
    assert.equal(result.losses.source_failed, undefined, recording.err);
  });
}

test('overlapping recordings each get their own window, and the same samples where they overlap', async t => {
  const server = await serve(t, ...(await node(t)).source);
  const timed = async step => ({before: now(), result: await step(), after: now()});
  const starts = [];
  const stops = [];
  for (const i of [0, 1]) {
    starts[i] = await timed(() => startTracing(t, server.page));
    await recordFor(600);
  }
  for (const i of [0, 1]) {
    stops[i] = await timed(() => starts[i].result.stop());
    await recordFor(400);
  }
  const [first, second] = [0, 1].map(i => {
    const samples = samplesIn(stops[i].result.events, 'hot').map(([start]) => start);
    assert.ok(samples[0] >= starts[i].before && samples.at(-1) <= stops[i].after);
    assert.equal(stops[i].result.dataLossOccurred, false);
    return samples;
  });
  const shared = samples => samples.filter(time => time > starts[1].after && time < stops[0].before);
  assert.ok(shared(first).length > 20);
  assert.deepEqual(shared(first), shared(second));
  assert.ok(first[0] < starts[1].before && second.at(-1) > stops[0].after);
});

test('a source is waited for, and attached again as the same target in mid-recording', async t => {
  const port = await freePort();
  const server = await serve(t, '--cdp', `localhost:${port}`);
  await server.printed(/waiting for .*--inspect=/);
  const [{id}] = await server.targets();
  const tracing = await startTracing(t, server.page);

  const first = await node(t, {port});
  await server.printed(/attached to Node\.js workers\.js/);
  await recordFor(500);
  first.child.stdin.end();
  await server.printed(/detached from .*exited/);
  await first.exited;
  const second = await node(t, {port});
  await server.printed(/detached from[^]*attached to/);
  await recordFor(500);

  const {events} = await tracing.stop();
  assert.deepEqual((await server.targets()).map(target => target.id), [id]);
  assert.deepEqual(reportOf(events).threads.map(thread => thread.pid), [first.pid, second.pid]);
  assert.equal(markersOf(events).filter(({name}) => name.endsWith('not attached')).length, 2);
});

for (const domain of ['Tracing', 'Profiler']) {
  test(`a mock of React Native is recorded through ${domain}, and its clock offset is corrected`, async t => {
    const app = await metro(t, {traces: domain === 'Tracing'});
    const file = await record(t, '--cdp', app.address, '--target', 'Pixel', '--duration', '1.3s').finished();
    assert.ok(app.pongs > 0);
    assert.ok(!app.methods.includes('Debugger.enable'));
    assert.deepEqual(report(file).functions.map(({name, line}) => [name, line]), [['render', 10]]);

    const events = eventsOf(file);
    const [, moved, within] = /shifted by (\S+) s, and are accurate to within (\S+) ms/.exec(headerOf(events).warnings.join());
    assertNear(moved * 1000, -app.aheadMs, Number(within) + 1, 'the offset in ms');
    assert.ok(samplesIn(events, 'render').length > 80);
  });
}

test('several targets are listed', async t => {
  const recording = record(t, '--cdp', (await metro(t)).address);
  assert.equal((await recording.exited)[0], 1);
  await recording.printed(/choose with --target one of a-1 "shop \(Pixel\)", b-1 "shop \(iPhone\)"/);
});
