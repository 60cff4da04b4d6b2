// Which users may connect to a loopback port, and what other users can see of a token.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {exec, fixture, lacks, scratch, skip, start, until, workload} from '../support/harness.mjs';
import {ALICE, BOB, NOBODY, as, asRoot, cannotSwitchUsers, publicFolder, serveAs} from '../support/users.mjs';

const PROFILE = fixture('release-0.1.0/neutral.json.gz');
const TOKEN = 'a-token-for-the-tests';
const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13',
  'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='].flatMap(header => ['-H', header]);

/** {status, body} of a request by this user. */
function ask(uid, url, ...args) {
  const {stdout} = exec('curl', ['-q', '-sg', '--noproxy', '*', '-m', 10, '-w', '\n%{http_code}', ...args, url], as(uid));
  return {status: Number(stdout.slice(-3)), body: stdout.slice(0, -4)};
}
const cannotRun = t => cannotSwitchUsers(t) || lacks(t, 'curl');

for (const [host, ...addresses] of [
  ['127.0.0.1', '127.0.0.1', '[::ffff:127.0.0.1]'], ['127.0.0.2', '127.0.0.2'], ['::1', '[::1]']]) {
  test(`on ${host}, only the server's user and root get in`, async t => {
    if (cannotRun(t)) return;
    const {port} = await serveAs(t, as(ALICE), ['--host', host, PROFILE]);
    for (const address of addresses) {
      const statuses = [ALICE, 0, BOB, NOBODY].map(uid => ask(uid, `http://${address}:${port}/json/list`).status);
      assert.deepEqual(statuses, [200, 200, 401, 401], address);
    }
  });
}

test('another user is refused on every path, and both sides are told how to get in', async t => {
  if (cannotRun(t)) return;
  const server = await serveAs(t, asRoot, ['--accept-runtimes', PROFILE]);
  const [{id}] = JSON.parse(ask(0, `${server.url}json/list`).body);
  for (const [route, ...args] of [[''], ['json/version'], ['api/recordings'], ['debug/pprof/profile?seconds=1'],
    ['api/targets/default/start', '-X', 'POST'], [`devtools/page/${id}`, ...UPGRADE], ['runtime', ...UPGRADE]]) {
    const {status, body} = ask(NOBODY, server.url + route, ...args);
    assert.equal(status, 401, route);
    assert.match(body, /from nobody \(uid 65534\).*STACKWIRE_TOKEN/);
  }
  await server.printed(/a connection from nobody \(uid 65534\) was refused/);
});

test('SUDO_UID counts only for a server that runs as root', async t => {
  if (cannotRun(t)) return;
  const env = {...process.env, SUDO_UID: String(BOB)};
  const [ofRoot, ofAlice] = await Promise.all([asRoot, as(ALICE)].map(user => serveAs(t, {...user, env}, [PROFILE])));
  assert.deepEqual([ask(BOB, ofRoot.url), ask(ALICE, ofRoot.url), ask(BOB, ofAlice.url)].map(({status}) => status),
      [200, 401, 401]);
});

test('a socket that was closed before it was accepted is not mistaken for root\'s', async t => {
  if (cannotRun(t) || lacks(t, 'python3')) return;
  const server = await serveAs(t, as(ALICE), ['--verbose', PROFILE]);
  server.child.kill('SIGSTOP');
  const client = exec('python3', ['-c', `import socket
with socket.create_connection(('127.0.0.1', ${server.port})) as server:
    server.sendall(b'POST /api/targets/default/start HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n')`], as(BOB));
  server.child.kill('SIGCONT');
  assert.equal(client.status, 0, client.stderr);
  await server.printed(/POST \/api\/targets\/default\/start/);
  assert.equal(ask(ALICE, `${server.url}api/targets/default/start`, '-X', 'POST').status, 200, 'nothing was started');
});

test('connections of other users do not use up the operator\'s connection limit', async t => {
  if (cannotRun(t) || lacks(t, 'python3')) return;
  const server = await serveAs(t, as(ALICE), [PROFILE]);
  await start(t, 'python3', ['-uc', `import socket, time
held = [socket.create_connection(('127.0.0.1', ${server.port})) for _ in range(600)]
print('held'); time.sleep(60)`], as(BOB)).printed(/held/);
  assert.equal(ask(ALICE, server.url).status, 200);
});

test('in a user namespace, users who have no id there are not mistaken for the server\'s user', async t => {
  if (cannotRun(t)) return;
  if (exec('unshare', ['-U', 'true'], as(ALICE)).status !== 0) return skip(t, 'user namespaces are not allowed');
  const mapped = await serveAs(t, as(ALICE), [PROFILE], ['unshare', '-Ur']);
  assert.deepEqual([ALICE, BOB].map(uid => ask(uid, mapped.url).status), [200, 401]);
  // Here the server's user looks like every other, so a token is made.
  const unmapped = await serveAs(t, as(ALICE), [PROFILE], ['unshare', '-U']);
  assert.equal(ask(BOB, `http://127.0.0.1:${unmapped.port}/`).status, 401);
  assert.equal(ask(ALICE, unmapped.url).status, 200);
});

test('with a token, every user needs it and gets in with it, also on 0.0.0.0', async t => {
  if (cannotRun(t)) return;
  const {port} = await serveAs(t, as(ALICE), ['--host', '0.0.0.0', '--token', TOKEN, PROFILE]);
  for (const uid of [ALICE, BOB]) {
    const url = `http://127.0.0.1:${port}/json/list`;
    assert.deepEqual([ask(uid, url).status, ask(uid, url, '-H', `Authorization: Bearer ${TOKEN}`).status], [401, 200]);
  }
});

test('the embedded server lets other users in only with STACKWIRE_TOKEN', async t => {
  if (cannotRun(t)) return;
  const urlWith = async env => (await start(t, workload('self_profiled'), ['tags'],
      {...as(ALICE), env: {...process.env, ...env}}).printed(/Or open (http:\S+)\n/))[1];
  const plain = await urlWith({});
  assert.deepEqual([ALICE, BOB].map(uid => ask(uid, `${plain}json/list`).status), [200, 401]);
  assert.equal(ask(BOB, `${await urlWith({STACKWIRE_TOKEN: TOKEN})}json/list`).status, 200);
});

test('the arguments of stackwire do not show --token', async t => {
  for (const words of [['--token', TOKEN], [`--token=${TOKEN}`]]) {
    const server = await serveAs(t, {}, [...words, PROFILE]);
    assert.ok(server.url.includes(TOKEN));
    assert.ok(!fs.readFileSync(`/proc/${server.pid}/cmdline`, 'utf8').includes(TOKEN));
  }
});

test('--open gives the browser a link that works once, and for no other user', async t => {
  if (cannotRun(t)) return;
  const folder = publicFolder(t);
  const opened = path.join(scratch(t), 'opened');
  fs.writeFileSync(path.join(folder, 'xdg-open'), `#!/bin/sh\necho "$1 $STACKWIRE_TOKEN" > ${opened}\n`, {mode: 0o755});
  await serveAs(t, {...asRoot, env: {...process.env, PATH: folder, STACKWIRE_TOKEN: TOKEN}}, ['--open', PROFILE]);
  const link = await until('the browser', () => fs.existsSync(opened) && fs.readFileSync(opened, 'utf8').trim());
  assert.ok(!link.includes(TOKEN), link);
  assert.equal(ask(BOB, link, '-L').status, 401);
  assert.match(ask(0, link, '-L').body, /<!doctype html>/i);
  assert.equal(ask(0, link, '-L').status, 401);
});
