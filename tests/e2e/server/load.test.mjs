// Many clients, slow clients and clients that vanish.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import test from 'node:test';
import WebSocket from 'ws';
import {largeProfile, serveApi} from '../support/api_client.mjs';
import {check as checkRules} from '../support/checks/rules.mjs';
import {fixture, now, scratch, serve, startTracing, until} from '../support/harness.mjs';
import {shape} from '../support/native.mjs';
import {node} from '../support/runtimes.mjs';
import {holdFor, recordFor, untilBlocked} from '../support/waiting.mjs';

const heapMiB = ({pid}) => /RssAnon:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
const descriptors = ({pid}) => fs.readdirSync(`/proc/${pid}/fd`).length;

/** `events` grows with the trace, and `complete` resolves once the trace has ended. */
async function connect(url) {
  const socket = new WebSocket(url).on('error', () => {});
  const client = {socket, events: [], bytes: 0};
  client.complete = new Promise(done => socket.on('message', text => {
    const {id, method, params} = JSON.parse(text);
    client.bytes += text.length;
    if (id) socket.emit('reply');
    if (method === 'Tracing.dataCollected') client.events.push(...params.value);
    if (method === 'Tracing.tracingComplete') done(params);
  }));
  client.send = method => socket.send(JSON.stringify({id: 1, method}));
  client.ask = method => { client.send(method); return once(socket, 'reply'); };
  await once(socket, 'open');
  return client;
}

/** Records with one client, and asserts that the trace covers that client's time window and has samples. */
async function record(client, {slowly}) {
  const before = now();
  await client.ask('Tracing.start');
  await recordFor(500);
  if (slowly) client.socket.pause();
  client.send('Tracing.end');
  if (slowly) await holdFor(500).then(() => client.socket.resume());
  assert.deepEqual(await client.complete, {dataLossOccurred: false});
  const {samples, broken} = checkRules(client.events);
  const [start, end] = ['TracingStartedInBrowser', 'TracingEnded'].map(name => client.events.find(event => event.name === name).ts);
  assert.deepEqual(broken, []);
  assert.ok(samples > 0 && before <= start && start + 499_000 <= end && end <= now(), `${[samples, before, start, end]}`);
  client.socket.close();
}

const BEHAVIOURS = [
  client => record(client, {slowly: false}),
  client => record(client, {slowly: true}),
  async client => {
    await client.ask('Tracing.start');
    client.socket.terminate();
  },
  async client => {
    client.socket.pause();
    for (let i = 0; i < 5; i++) ['Tracing.start', 'Tracing.end'].forEach(client.send);
    await holdFor(1000);
    client.socket.terminate();
  },
  async client => {
    await client.ask('Tracing.start');
    const halfAMessage = Buffer.from([0x81, 0xFE, 0x10, 0x00, 0, 0, 0, 0, 0x7B]);
    client.socket._socket.write(halfAMessage, () => client.socket._socket.resetAndDestroy());
  },
];

test('200 clients get correct recordings, and leak no descriptors or memory', {timeout: 120_000}, async t => {
  const server = await serve(t, '--max-memory', '1MB', '--', ...shape('clock', 300));
  await untilBlocked(server.pid);
  const idle = descriptors(server);
  const heaps = [];
  while (heaps.length < 3) {
    const clients = await Promise.all(Array.from({length: 200}, () => connect(server.page)));
    const busy = Promise.all(clients.map((client, i) => BEHAVIOURS[i % BEHAVIOURS.length](client)));
    assert.equal((await server.targets()).length, 1);
    await busy;
    await until(() => `${idle} descriptors, not ${descriptors(server)}`, () => descriptors(server) <= idle);
    await untilBlocked(server.pid);
    heaps.push(heapMiB(server));
  }
  t.diagnostic(`heap after each round: ${heaps.map(Math.round).join(', ')} MiB`);
  assert.ok(heaps[2] < heaps[0] + 16, `${heaps}`);
  assert.equal(await server.stop(), 0);
});

// The next two tests compare the order of replies, and measure no time. A request that is queued behind the
// 200 clients would be answered after most of them.
test('200 scrapes and 200 clients of a frozen program hold up neither requests nor other targets', async t => {
  const program = await node(t);
  const server = await serveApi(t, [...program.source, '--', ...shape('clock', 300)]);
  await server.printed(/attached to/);
  const {targets} = await server.ask('GET', 'targets');
  const [frozen, sound] = ['cdp', 'native'].map(runtime => targets.find(target => target.runtime === runtime));
  const clients = await Promise.all(Array.from({length: 200}, () => connect(frozen.websocket_url)));
  program.signal('SIGSTOP');
  let answered = 0;
  const starts = clients.map(client => client.ask('Tracing.start').then(() => ++answered));
  let refused = 0;
  const scrapes = Array.from({length: 200}, () => server.fetch(`debug/pprof/profile?seconds=1&target=${frozen.id}`)
      .then(({status}) => status === 429 ? ++refused : ++answered));
  await until('the scrapes past the limit to be refused', () => refused === 200 - 16);

  assert.ok((await server.fetch('json/version')).ok);
  assert.ok((await server.ask('POST', `targets/${sound.id}/record?seconds=0.3`)).samples > 0);
  assert.equal(answered, 0);
  program.signal('SIGCONT');
  await Promise.all([...starts, ...scrapes]);
  clients.forEach(client => client.socket.terminate());
});

test('clients that all end a large trace at once hold up neither requests nor other targets', async t => {
  const file = path.join(scratch(t), 'large.json');
  fs.writeFileSync(file, largeProfile(100_000));
  const server = await serveApi(t, ['--max-entries', 2000, file, fixture('trace/version-1.json')]);
  const [, large, small] = (await server.ask('GET', 'targets')).targets;
  const clients = await Promise.all(Array.from({length: 200}, () => connect(large.websocket_url)));
  await Promise.all(clients.map(client => client.ask('Tracing.start')));
  let answered = 0;
  for (const client of clients) client.ask('Tracing.end').then(() => ++answered, () => {});
  await until('the first reply', () => answered > 0);

  assert.ok((await server.fetch('json/version')).ok);
  assert.ok((await (await startTracing(t, small.websocket_url)).stop()).events.length > 0);
  assert.ok(answered < 100, `${answered} of the crowd were answered first`);
  await server.stop('SIGKILL');
});

test('a slow reader of a 100 MB trace holds one chunk, and others are served', async t => {
  const file = path.join(scratch(t), 'large.json');
  const samples = Array.from({length: 5000}, (_, i) => ({timestamp: 1000 * i, threadId: 1, callStack: [0, {functionName: `f${i}`}]}));
  fs.writeFileSync(file, JSON.stringify({runtimeName: 'large', frames: [{functionName: 'x'.repeat(20_000)}], samples}));
  const server = await serve(t, file);
  const before = heapMiB(server);
  const client = await connect(server.page);
  await client.ask('Tracing.start');
  client.socket.pause();
  client.send('Tracing.end');
  await until('the start of the trace', () => client.socket._socket.readableLength > 0);
  await untilBlocked(server.pid);
  assert.ok(heapMiB(server) < before + 8, `from ${before} to ${heapMiB(server)} MiB`);
  await startTracing(t, server.page);
  client.socket.resume();
  await client.complete;
  assert.ok(client.bytes > 100e6);
  client.socket.close();
});

test('advertised URLs follow the Host that the client used', async t => {
  const {port} = await serve(t, fixture('trace/version-1.json'));
  const [response] = await once(http.get({port, host: '127.0.0.1', path: '/json', headers: {Host: 'localhost:9221'}}), 'response');
  const [{webSocketDebuggerUrl, devtoolsFrontendUrl}] = JSON.parse(Buffer.concat(await response.toArray()));
  assert.match(`${webSocketDebuggerUrl} ${devtoolsFrontendUrl}`, /^ws:\/\/localhost:9221\/.* .*ws=localhost:9221\//);
});

test('a message or a connection past the limit is refused, and the rest go on', async t => {
  const server = await serve(t, fixture('trace/version-1.json'));
  const [first, second] = [await connect(server.page), await connect(server.page)];
  first.socket.send(' '.repeat((4 << 20) + 1));
  await until('the socket to close', () => first.socket.readyState === WebSocket.CLOSED);

  const sockets = Array.from({length: 520}, () => net.connect(server.port, '127.0.0.1').on('error', () => {}).resume());
  t.after(() => sockets.forEach(socket => socket.destroy()));
  await server.printed(/a connection was refused: 512 are open/);
  await second.ask('Tracing.start');
  sockets.forEach(socket => socket.destroy());
  await until('room for a connection', () => server.targets().catch(() => null));
  second.socket.close();
});
