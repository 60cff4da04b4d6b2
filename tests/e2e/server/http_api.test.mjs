// The HTTP API, kept recordings, pprof scrapes and remote use, against the real server.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import {largeProfile, serveApi} from '../support/api_client.mjs';
import {
  exec, fixture, lacks, measuredAgain, panel, report, reportOf, scratch, stackwire, start, startTracing, succeed, sumOf, until, workload,
} from '../support/harness.mjs';
import {assertKnownSplit, knownSplit} from '../support/native.mjs';

const DART = fixture('dart/split-usertags.json.gz');
const KNOWN_SPLIT = ['--', ...knownSplit(60)];

/** Sends the header alone, and resolves to the request and to its response's status or 100. */
async function announce(url, headers, method = 'POST') {
  const request = http.request(url, {method, headers}).on('error', () => {});
  request.flushHeaders();
  const [response] = await Promise.race([once(request, 'response'), once(request, 'continue')]);
  return {request, status: response?.statusCode ?? 100};
}

test('recordings are kept, whoever made them and however they ended', async t => {
  const server = await serveApi(t, KNOWN_SPLIT);
  const target = async () => (await server.ask('GET', 'targets')).targets[0];
  const newest = async count => until(`recording ${count}`, async () => (await server.recordings()).at(-count));
  const {websocket_url} = await target();

  await server.ask('POST', 'targets/default/start');
  const [stopped, abandoned] = [await startTracing(t, websocket_url), await startTracing(t, websocket_url)];
  const timed = http.request(`${server.url}api/targets/default/record?seconds=600`, {method: 'POST'}).on('error', () => {}).end();
  await until('samples', async () => (await target()).recording.samples > 300);
  await server.ask('POST', 'targets/default/stop');
  await stopped.stop();
  await abandoned.client.close();
  await newest(3);
  timed.destroy();
  await newest(4);

  const kept = await server.recordings();
  assert.deepEqual(kept.map(({origin}) => origin), ['abandoned', 'abandoned', 'cdp', 'http']);
  for (const {id} of kept) assert.ok(sumOf(await server.ask('GET', `recordings/${id}/report`), 'hot_60') > 0);
  assert.equal((await server.fetch('api/targets/default/snapshot', {method: 'POST'})).status, 409);
});

test('a snapshot has the time that --keep holds, and a stopping server saves what is running', async t => {
  const folder = scratch(t);
  const server = await serveApi(t, ['--keep', '30s', '--save-dir', folder, ...KNOWN_SPLIT]);
  const timed = await server.ask('POST', 'targets/default/record?seconds=0.3');
  const snapshot = await server.ask('POST', 'targets/default/snapshot');
  assert.ok(timed.samples > 0 && snapshot.samples >= timed.samples, JSON.stringify([timed, snapshot]));
  await server.ask('POST', 'targets/default/start');
  assert.equal(await server.stop(), 0);
  const again = await serveApi(t, ['--save-dir', folder, DART]);
  assert.deepEqual((await again.recordings()).map(({origin}) => origin), ['abandoned', 'snapshot', 'http']);
});

test('go tool pprof shows the known split on the live endpoint', t => measuredAgain(t, async t => {
  if (lacks(t, 'go')) return;
  const server = await serveApi(t, ['--token', '0123456789abcdef', ...KNOWN_SPLIT]);
  const pprof = (...args) => exec('go', ['tool', 'pprof', ...args], {env: {...process.env, PPROF_TMPDIR: scratch(t)}});
  const {stdout} = pprof('-top', '-unit=ms', '-nodefraction=0', `${server.url}debug/pprof/profile?seconds=4`);
  assertKnownSplit(t, name => Number(new RegExp(`^ *([\\d.]+)ms .* ${name}`, 'm').exec(stdout)?.[1]), 7);
  assert.match(stdout, /Duration: [45](\.\d+)?s/);
  assert.match(stdout, new RegExp(`Time: .*${new Date().getFullYear()}`));
  assert.match(pprof('-top', `${server.url}debug/pprof/profile?seconds=1&target=7`).stderr, /no target '7'/);
  assert.deepEqual(await server.recordings(), []);
}));

test('curl uploads, and downloads what convert writes under a safe name', async t => {
  if (lacks(t, 'curl')) return;
  const server = await serveApi(t, [DART]);
  const cwd = scratch(t);
  const curl = (...args) => succeed('curl', ['--silent', '--show-error', '--fail', '--noproxy', '*', ...args], {cwd}).stdout;
  const name = 'a "b"\r\nSet-Cookie: c';
  const {id, title} = JSON.parse(curl('--data-binary', `@${DART}`, `${server.url}api/recordings?name=${encodeURIComponent(name)}`));
  assert.equal(title, name);
  // A heap profile needs a metric in bytes.
  assert.equal((await server.fetch(`api/recordings/${id}/download?format=heapprofile`)).status, 400);
  for (const format of (await server.ask('GET', 'server')).formats.filter(each => each !== 'heapprofile')) {
    const file = curl('-OJ', '-w', '%{filename_effective}', `${server.url}api/recordings/${id}/download?format=${format}`);
    assert.match(file, /^a-b-Set-Cookie-c-\d{8}-\d{6}\.[a-z.]+$/);
    const converted = succeed(stackwire, ['convert', DART, '--format', format, '-o', '-'], {encoding: 'buffer'}).stdout;
    assert.ok(converted.equals(fs.readFileSync(path.join(cwd, file))), format);
  }
  curl('--http1.0', '-X', 'POST', '-o', 'whole.gz', `${server.url}api/targets/default/record?seconds=1&format=devtools&gzip=1`);
  assert.equal(report(path.join(cwd, 'whole.gz')).samples, report(DART).samples);
  curl('-X', 'DELETE', `${server.url}api/recordings/${id}`);
  assert.equal((await server.fetch(`api/recordings/${id}`)).status, 404);
});

test('bodies past the limits are refused before they are read', async t => {
  const server = await serveApi(t, [DART]);
  const upload = length => announce(`${server.url}api/recordings`, {'Content-Length': length, 'Expect': '100-continue'});
  assert.equal((await upload(2 ** 30 + 1)).status, 413);
  assert.equal((await announce(`${server.url}api/targets/default/start`, {'Content-Length': 65537})).status, 413);
  const chunked = await server.fetch('api/targets/default/start', {method: 'POST', duplex: 'half', body: new Blob([Buffer.alloc(1 << 20)]).stream()});
  assert.match((await chunked.json()).error, /limit of 65536 bytes/);
  assert.equal((await announce(server.url, {Cookie: 'x'.repeat(140_000)}, 'GET')).status, 413);

  const uploads = [];
  while (uploads.length < 5) uploads.push(await upload(100));
  assert.deepEqual(uploads.map(({status}) => status), [100, 100, 100, 100, 429]);
  for (const {request} of uploads) request.destroy();
  await until('a free place', async () => (await server.fetch('api/recordings', {method: 'POST', body: 'a 1'})).ok);
});

test('an upload beyond --max-memory is refused before it takes the memory, and drops nothing', async t => {
  const server = await serveApi(t, ['--max-memory', '1MB', DART]);
  const {id} = await server.upload('small', 'a;b 1\n');
  const peakMiB = () => /VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${server.pid}/status`, 'utf8'))[1] / 1024;
  const before = peakMiB();
  const member = zlib.gzipSync('a;b 1\n'.repeat(1e6));
  const manyNames = Array.from({length: 60_000}, (_, i) => `f${i} 1\n`).join('');
  for (const [body, cause] of [
    [Buffer.concat(Array(20).fill(member)), /once decompressed/], ['a;b 1\n'.repeat(2e5), /^The upload is/], [manyNames, /once read/],
  ]) {
    const response = await server.fetch('api/recordings?name=large', {method: 'POST', body});
    assert.equal(response.status, 413);
    const {error} = await response.json();
    assert.match(error, cause);
    assert.match(error, /larger than the 1 MB .* --max-memory/);
  }
  assert.ok(peakMiB() < before + 80, `from ${before} to ${peakMiB()} MiB`);
  assert.deepEqual((await server.recordings()).map(kept => kept.id), [id]);
});

test('the list of a save folder is made again, whether it was removed during a run or between two', async t => {
  const folder = scratch(t);
  const removeList = () => fs.rmSync(path.join(folder, '.stackwire'), {recursive: true});
  const listedAfterRestart = async () => {
    const again = await serveApi(t, ['--save-dir', folder, DART]);
    const listed = await again.recordings();
    await again.stop();
    return listed.map(({title, origin, samples}) => [title, origin, samples]).sort();
  };
  const server = await serveApi(t, ['--save-dir', folder, DART]);
  await server.upload('first', 'a 1\n');
  removeList();
  assert.deepEqual((await server.upload('second', 'a 2\n')).warnings.filter(text => /memory/.test(text)), []);
  await server.stop();
  fs.writeFileSync(path.join(folder, 'notes.json'), '{}');
  assert.deepEqual(await listedAfterRestart(), [['first', 'upload', 1], ['second', 'upload', 2]]);
  removeList();
  assert.deepEqual(await listedAfterRestart(), [['first', 'recovered', 1], ['second', 'recovered', 2]]);
});

test('IO.read gives a whole trace to a client that drops the data that comes with eof', async t => {
  const server = await serveApi(t, [DART]);
  const {client, stop} = await startTracing(t, (await server.ask('GET', 'targets')).targets[0].websocket_url);
  await stop();
  await client.send('Tracing.start', {transferMode: 'ReturnAsStream'});
  const [[{stream}]] = await Promise.all([once(client, 'Tracing.tracingComplete'), client.send('Tracing.end')]);
  let text = '';
  for (let part; !(part = await client.send('IO.read', {handle: stream})).eof;) text += part.data;
  assert.equal(reportOf(JSON.parse(text)).samples, report(DART).samples);
});

test('an empty token is refused, however it is given', () => {
  for (const [flags, variable] of [[['--token', '']], [[], ''], [['--token', ''], '0123456789abcdef'], [['--host', '0.0.0.0'], '']]) {
    const {status, stderr} = exec(stackwire, ['serve', '--port', 0, ...flags, DART], {env: {...process.env, STACKWIRE_TOKEN: variable}, timeout: 10_000});
    assert.equal(status, 1, stderr);
    assert.match(stderr, /the token is empty/);
  }
});

test('after kill -9 during a save, earlier recordings open and no half file is listed', async t => {
  const folder = scratch(t);
  const server = await serveApi(t, ['--save-dir', folder, DART]);
  const earlier = [await server.uploadFile(DART), await server.ask('POST', 'targets/default/snapshot')];
  await start(t, workload('kill_on_write'), [server.pid, folder]).printed(/watching/);
  await assert.rejects(server.upload('large', largeProfile(100_000)));
  assert.deepEqual(await server.exited, [null, 'SIGKILL']);
  const unfinished = fs.readdirSync(folder).filter(name => name.endsWith('.tmp'));
  assert.equal(unfinished.length, 1);
  const written = fs.readFileSync(path.join(folder, unfinished[0]), 'utf8');
  assert.notEqual(written, '');
  assert.throws(() => JSON.parse(written), SyntaxError);

  const again = await serveApi(t, ['--save-dir', folder, DART]);
  assert.deepEqual((await again.recordings()).map(({id}) => id).sort(), earlier.map(({id}) => id).sort());
  for (const {id, file, samples} of earlier) {
    assert.equal((await again.ask('GET', `recordings/${id}/report`)).samples, samples);
    assert.equal(report(path.join(folder, file)).samples, samples);
  }
});

test('beyond loopback a token is made, and every route and upgrade demands it', async t => {
  const server = await serveApi(t, ['--host', '0.0.0.0', '--allow-host', 'box.test', DART]);
  const [, token] = await server.printed(/needs the token: ([0-9a-f]{32})\n/);
  const {origin} = new URL(server.url);
  const status = async (route, headers) => (await announce(origin + route, headers, 'GET')).status;
  for (const route of ['/', '/json', '/json/version', '/json/protocol', '/api/recordings', '/debug/pprof/profile']) {
    assert.equal(await status(route), 401, route);
    assert.equal(await status(`/token/wrong${route}`), 401, route);
    assert.equal(await status(route, {Authorization: `Bearer ${token}`, Host: 'box.test'}), 200, route);
    assert.notEqual(await status(`/token/${token}${route}`, {Host: 'other.test'}), 200, route);
  }
  const [{websocket_url}] = (await server.ask('GET', 'targets')).targets;
  await assert.rejects(startTracing(t, websocket_url.replace(`/token/${token}`, '')), /401/);
  if (lacks(t, 'chromium')) return;
  await panel(t, 'token', websocket_url, '--seconds', 0.1);
  assert.deepEqual((await server.recordings()).map(({origin}) => origin), ['cdp']);
});
