// Input that is small and costly is refused within the server's budget, and never holds it up.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import test from 'node:test';
import zlib from 'node:zlib';
import WebSocket from 'ws';
import {largeProfile, serveApi} from '../support/api_client.mjs';
import {endless, growing, gzipped, multiplying} from '../support/bombs.mjs';
import {exec, fixture, serve, stackwire, until} from '../support/harness.mjs';
import {listen} from '../support/runtimes.mjs';
import {cpuSecondsOf, untilCpuUsed} from '../support/waiting.mjs';

const DART = fixture('dart/split-usertags.json.gz');
const BUDGET_MIB = 64;
const startServer = t => serveApi(t, ['--max-memory', `${BUDGET_MIB}MB`, DART]);
const post = (server, body) => server.fetch('api/recordings?name=bomb', {method: 'POST', body});
const peakMiB = ({pid}) => /VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

function assertWithinBudget(server, before) {
  assert.ok(peakMiB(server) < before + BUDGET_MIB * 1.5, `from ${before} to ${peakMiB(server)} MiB`);
}

for (const [name, make] of Object.entries({...multiplying, ...growing})) {
  test(`an upload is refused within --max-memory: ${name}`, async t => {
    const server = await startServer(t);
    const before = peakMiB(server);
    const response = await post(server, gzipped(make(24 << 20)));
    const text = await response.text();
    assert.equal(response.status, 413, text);
    assert.match(text, /bomb.* (--max-memory|expands beyond the limit)/);
    assertWithinBudget(server, before);
    assert.ok((await server.uploadFile(DART)).samples > 0);
  });
}

test('a file on the command line is refused if it expands out of all proportion', () => {
  for (const [name, make] of Object.entries(multiplying)) {
    const {status, stderr} = exec(stackwire, ['report', '-'], {input: make()});
    assert.equal(status, 1, name);
    assert.match(stderr, /standard input: .* expands beyond the limit/, name);
  }
});

test('uploads at once share one budget, and a valid one among them is kept', async t => {
  const server = await startServer(t);
  const before = peakMiB(server);
  const bomb = gzipped(growing['folded, a deep stack'](24 << 20));
  const responses = await Promise.all([bomb, bomb, zlib.gzipSync(largeProfile(10_000)), bomb].map(body => post(server, body)));
  assert.deepEqual(responses.map(({status}) => status), [413, 413, 201, 413]);
  assertWithinBudget(server, before);
});

test('uploads that do not fit in memory together get status 429', async t => {
  const server = await startServer(t);
  const before = peakMiB(server);
  const statuses = [];
  for (let i = 0; i < 4; i++) {
    const request = http.request(`${server.url}api/recordings`, {method: 'POST', headers: {'Content-Length': 41 << 20}});
    request.on('response', ({statusCode}) => statuses.push(statusCode)).on('error', () => {}).write(Buffer.alloc(40 << 20));
    t.after(() => request.destroy());
  }
  await until('three refusals', () => statuses.length === 3, 10);
  assert.deepEqual(statuses, [429, 429, 429]);
  assertWithinBudget(server, before);
});

test('an upload that only takes time is refused, and SIGTERM does not wait for one', async t => {
  const server = await startServer(t);
  const body = gzipped(endless());
  const response = await server.fetch('api/recordings', {method: 'POST', body, signal: AbortSignal.timeout(60_000)});
  assert.equal(response.status, 413);
  assert.match(await response.text(), /takes far longer/);

  const answers = [post(server, body), post(server, body)].map(answer => answer.then(({status}) => status));
  await untilCpuUsed(server.pid, 0.3);
  assert.equal(await server.stop(), 0);
  assert.deepEqual(await Promise.all(answers), [503, 503]);
});

const manyObjects = bytes => `[${'{},'.repeat(bytes / 3)}{}]`;

test('a CDP message with many objects costs about as much as one with many arrays', async t => {
  const server = await serve(t, DART);
  const socket = new WebSocket(server.page);
  t.after(() => socket.terminate());
  await once(socket, 'open');
  const cost = async list => {
    const before = cpuSecondsOf(server.pid);
    socket.send(`{"id":1,"method":"Profiler.enable","params":{"list":${list}}}`);
    assert.deepEqual(JSON.parse((await once(socket, 'message'))[0]), {id: 1, result: {}});
    return cpuSecondsOf(server.pid) - before;
  };
  const objects = manyObjects(300_000);
  const usual = await cost(objects.replaceAll('{}', '[]'));
  assert.ok(await cost(objects) < 5 * usual + 0.5);
});

test('a runtime\'s reply with many objects is read to its end', async t => {
  const port = await listen(t, http.createServer((request, response) => response.end(manyObjects(3_000_000))));
  const server = await serve(t, '--cdp', port);
  await server.printed(/it lists no targets/);
  assert.equal(await server.stop(), 0);
});
