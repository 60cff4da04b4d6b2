// Browsers are slow to start, so one process of each runtime is recorded normally, then suspended, then killed.
import assert from 'node:assert/strict';
import http from 'node:http';
import net from 'node:net';
import test from 'node:test';
import {WebSocketServer} from 'ws';
import {exec, lacks, measuredAgain, report, reportOf, serve, stackwire, startTracing} from '../support/harness.mjs';
import {assertSplit, chromium, dart, eventsOf, firefox, headerOf, listen, markersOf, node, record} from '../support/runtimes.mjs';
import {holdFor, recordFor} from '../support/waiting.mjs';

const sampledPids = result => result.threads.filter(thread => thread.samples > 0).map(thread => thread.pid);

function assertNamed(events, names, cause) {
  const markers = markersOf(events).map(marker => marker.name);
  for (const name of names) {
    assert.ok(markers.some(text => text.startsWith(name) && cause.test(text)), `${name} in ${markers}`);
  }
}

test('each kind of runtime', async t => {
  if (lacks(t, 'dart', 'chromium', 'firefox-esr')) return;
  const programs = {};
  for (const [name, launch] of Object.entries({Firefox: firefox, Chromium: chromium, Dart: dart, Node: node})) {
    programs[name] = await launch(t);
    await t.test(`${name} shows its hot functions, on this machine's clock`, t => measuredAgain(t, async t => {
      const file = await record(t, ...programs[name].source, '--duration', '1.5s').finished();
      assertSplit(report(file));
      assert.deepEqual(report(file).losses, {});
      assert.deepEqual(headerOf(eventsOf(file)).warnings ?? [], []);
    }));
    programs[name].signal('SIGSTOP');  // This leaves the CPUs to the next runtime.
  }
  const names = Object.keys(programs);
  const signalAll = signal => names.forEach(name => programs[name].signal(signal));
  const survivor = await node(t);
  signalAll('SIGCONT');
  const server = await serve(t, ...names.flatMap(name => programs[name].source), ...survivor.source);
  await server.printed(/(attached to[^]*){5}/);

  /** A second client's Stop makes every source deliver. */
  async function recordUntilAllDelivered() {
    const tracing = await startTracing(t, server.page);
    const other = await startTracing(t, server.page);
    await recordFor(1000);
    const delivered = sampledPids(reportOf((await other.stop()).events));
    await recordFor(1500);
    return {tracing, delivered};
  }

  for (const [fate, signal, cause] of [['suspended', 'SIGSTOP', /did not answer/], ['killed', 'SIGKILL', /closed/]]) {
    await t.test(`keeps its earlier samples when it is ${fate}, and a marker names it`, async () => {
      const {tracing, delivered} = await recordUntilAllDelivered();
      signalAll(signal);
      await recordFor(300);
      const {events, dataLossOccurred} = await tracing.stop();
      signalAll('SIGCONT');
      const result = reportOf(events);
      assert.ok(dataLossOccurred);
      assert.equal(result.losses.source_failed, names.length, server.err);
      assertNamed(events, names, cause);
      assert.ok(new Set(delivered).size > names.length);
      assert.deepEqual(delivered.filter(pid => !sampledPids(result).includes(pid)), []);
      assert.ok(result.threads.find(thread => thread.pid === survivor.pid).busy_us > 1_000_000);
      // The browsers were detached, and come back by themselves.
      if (fate === 'suspended') await server.printed(/(attached to[^]*){7}/);
    });
  }
});

test('time in which a program was suspended is not given to the function that was running', async t => {
  const program = await node(t);
  const recording = record(t, ...program.source);
  await recording.printed(/recording/);
  await recordFor(300);
  program.signal('SIGSTOP');
  await holdFor(1500);
  program.signal('SIGCONT');
  await recordFor(300);
  await recording.stop('SIGINT');
  const result = report(await recording.finished());
  assert.ok(result.span_us - result.threads[0].busy_us > 1_400_000, JSON.stringify(result.threads));
  assert.deepEqual(result.losses, {});
});

test("an invalid reply gives a marker with the runtime's name and the cause", async t => {
  const replies = [
    [socket => socket.send('<html>'), /is invalid/],
    [(socket, id) => socket.send(`{"id":${id},"result":{"profile":{"nodes":[}}}`), /is invalid/],
    // The header of a text frame of 1 GiB.
    [socket => socket._socket.write(Buffer.from('817f0000000040000000', 'hex')), /limit of 256 MiB/],
  ];
  await Promise.all(replies.map(async ([answer, cause]) => {
    const server = http.createServer();
    new WebSocketServer({server}).on('connection', socket => socket.on('error', () => {}).on('message', text => {
      const {id, method} = JSON.parse(text);
      if (method === 'Profiler.stop') answer(socket, id);
      else socket.send(JSON.stringify({id, result: {}}));
    }));
    const file = await record(t, '--cdp', `ws://127.0.0.1:${await listen(t, server)}/id`, '--duration', '100ms').finished();
    assert.equal(report(file).losses.source_failed, 1);
    assertNamed(eventsOf(file), ['Node'], cause);
  }));
});

test('a wrong address gets a line that says how to start the runtime', async t => {
  const port = await listen(t, net.createServer(socket => socket.resume().write('220 mail: ready\r\n\r\n')));
  const advice = {'--dart': /--enable-vm-service/, '--cdp': /--inspect=/, '--firefox': /--start-debugger-server/};
  for (const [option, line] of Object.entries(advice)) {
    const recording = record(t, option, `127.0.0.1:${port}`);
    assert.equal((await recording.exited)[0], 1);
    await recording.printed(line);
    assert.equal(exec(stackwire, ['record', '-o', '-', option, 'localhost']).status, 2);
  }
});
