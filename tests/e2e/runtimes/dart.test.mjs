// Recording Dart through its VM service.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import http from 'node:http';
import test from 'node:test';
import WebSocket from 'ws';
import {assertEstimate, exec, lacks, measuredAgain, report, reportOf, serve, stackwire, startTracing, sumOf} from '../support/harness.mjs';
import {assertSplit, dart, listen, markersOf, record} from '../support/runtimes.mjs';
import {holdFor, recordFor} from '../support/waiting.mjs';

/** The settings of a VM that stackwire may change. */
async function settingsOf(url) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}ws`);
  await once(socket, 'open');
  const call = async (method, params = {}) => {
    socket.send(JSON.stringify({jsonrpc: '2.0', id: '1', method, params}));
    return JSON.parse((await once(socket, 'message'))[0]).result;
  };
  const flags = (await call('getFlagList')).flags.map(flag => `${flag.name}=${flag.valueAsString}`);
  const {recordedStreams} = await call('getVMTimelineFlags');
  const {isolates} = await call('getVM');
  const {pauseOnExit} = await call('getIsolate', {isolateId: isolates[0].id});
  socket.close();
  return {flags, recordedStreams, pauseOnExit, isolates: isolates.map(isolate => isolate.name)};
}

test('a Dart VM', async t => {
  if (lacks(t, 'dart')) return;
  const vm = await dart(t, {flags: []});

  await t.test('has every isolate and its garbage collections recorded, and keeps its settings', t => measuredAgain(t, async t => {
    const before = await settingsOf(vm.url);
    const server = await serve(t, ...vm.source, '--rate', 1250);
    await server.printed(/attached to Dart split\.dart/);
    assert.deepEqual(await settingsOf(vm.url), before, 'nobody records yet');
    assert.ok(!JSON.stringify(await server.targets()).includes(new URL(vm.url).pathname), 'the token');

    const tracing = await startTracing(t, server.page);
    vm.out = '';
    vm.child.stdin.write('isolate\n');
    await vm.printed(/done isolate/);
    await recordFor(1200);
    const {events} = await tracing.stop();
    const result = reportOf(events);
    assertSplit(result);
    assert.deepEqual(result.losses, {});
    assert.deepEqual(result.threads.map(thread => thread.name).sort(), ['brief', 'main']);
    assertEstimate(sumOf(result, 'briefWork', 'total_samples') > 10);
    assert.ok(markersOf(events).some(({name, start, end}) => name === 'CollectNewGeneration' && end > start));
    assert.deepEqual(await settingsOf(vm.url), before);
  }));

  await t.test('is found behind a redirect, and --user-tag keeps one tag', async t => {
    const redirect = http.createServer().on('upgrade', (request, socket) =>
      socket.end(`HTTP/1.1 302 Found\r\nLocation: ${vm.url}\r\nContent-Length: 0\r\n\r\n`));
    const url = `http://127.0.0.1:${await listen(t, redirect)}/old=/`;
    const result = report(await record(t, '--dart', url, '--user-tag', 'parse', '--duration', '1s').finished());
    assert.deepEqual(Object.keys(result.tags.user), ['parse']);
    assert.ok(sumOf(result, 'warm', 'self_samples') > 20);
    assert.equal(sumOf(result, 'hot', 'total_samples'), 0);
  });

  await t.test('refuses a wrong token, and the message says what to give', () => {
    const {status, stderr} = exec(stackwire, ['record', '--dart', `${new URL(vm.url).origin}/wrong=/`, '-o', '-']);
    assert.equal(status, 1);
    assert.match(stderr, /token in the URL is wrong.*--enable-vm-service/);
  });
});

test('a Dart VM that exits ends the recording, and nothing is lost', t => measuredAgain(t, async t => {
  if (lacks(t, 'dart')) return;
  const vm = await dart(t, {flags: []});
  const recording = record(t, ...vm.source);
  await recording.printed(/recording/);
  await recordFor(1000);
  vm.child.stdin.end();
  const result = report(await recording.finished());
  assert.deepEqual(result.losses, {});
  assert.equal((await vm.exited)[0], 0);
  assertSplit(result);
}));

test('a sample buffer that overflows while stackwire cannot poll is reported as a loss', async t => {
  if (lacks(t, 'dart')) return;
  const vm = await dart(t, {flags: ['--no-dds', '--profiler', '--sample-buffer-duration=1', '--max-profile-depth=8']});
  const recording = record(t, ...vm.source, '--rate', 10_000);
  await recording.printed(/recording/);
  await recordFor(1500);
  recording.child.kill('SIGSTOP');
  await holdFor(3000);
  recording.child.kill('SIGCONT');
  await recording.stop('SIGINT');
  assert.ok(report(await recording.finished()).losses.ring_wrapped > 0, recording.err);
});
