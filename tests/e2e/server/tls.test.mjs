// TLS on both sides, and the routes that pprof's scrapers ask for.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import {pipeline} from 'node:stream';
import test from 'node:test';
import tls from 'node:tls';
import {serveApi} from '../support/api_client.mjs';
import {exec, fixture, lacks, report, root, scratch, stackwire, start, succeed, sumOf, workload} from '../support/harness.mjs';
import {listen, node} from '../support/runtimes.mjs';

const TOKEN = '0123456789abcdef';

function certificateFor(folder, name) {
  const [certificate, key] = ['pem', 'key'].map(ending => path.join(folder, `${name.slice(0, 2)}.${ending}`));
  succeed('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', '/CN=test',
    '-addext', `subjectAltName=${name}`, '-keyout', key, '-out', certificate]);
  return {certificate, key, flags: ['--tls-cert', certificate, '--tls-key', key], env: {...process.env, SSL_CERT_FILE: certificate, NODE_EXTRA_CA_CERTS: certificate}};
}

test('go tool pprof, puppeteer and curl record over TLS', async t => {
  if (lacks(t, 'openssl', 'go', 'curl')) return;
  const folder = scratch(t);
  const {certificate, flags, env} = certificateFor(folder, 'IP:127.0.0.1');
  const server = start(t, stackwire, ['serve', '--port', 0, '--token', TOKEN, ...flags, '--', workload('known_split'), '--seconds', 60, '--depth', 10]);
  const [, websocket] = await server.printed(/listening on (wss:\S+)\n/);
  const [, url] = await server.printed(/wss=[^]*download: (https:\S+)\n/);
  const trace = path.join(folder, 'trace.json');

  assert.match(succeed('go', ['tool', 'pprof', '-top', `${url}debug/pprof/profile?seconds=1`], {env: {...env, PPROF_TMPDIR: folder}}).stdout, /hot_60/);
  succeed(process.execPath, ['--input-type=module', '-e', `import puppeteer from 'puppeteer-core';
    import {recordFor} from './tests/e2e/support/waiting.mjs';
    const browser = await puppeteer.connect({browserWSEndpoint: '${websocket}'});
    const [page] = await browser.pages();
    await page.tracing.start({path: '${trace}'});
    await recordFor(500);
    await page.tracing.stop();
    await browser.disconnect();`], {env, cwd: root});
  assert.ok(sumOf(report(trace), 'hot_60') > 0);
  const uploaded = succeed('curl', ['-sS', '--cacert', certificate, '--data-binary', `@${trace}`, `${url}api/recordings`]);
  assert.equal(JSON.parse(uploaded.stdout).samples, report(trace).samples);
  assert.notEqual(exec('curl', ['-sS', `${url.replace('https', 'http')}api/server`]).status, 0, 'plain HTTP gets no answer');
});

test('a runtime behind a TLS proxy is recorded, but only if the certificate is trusted and its own', async t => {
  if (lacks(t, 'openssl')) return;
  const folder = scratch(t);
  const {certificate, key, env} = certificateFor(folder, 'IP:127.0.0.1');
  const inspector = new URL((await node(t)).url);
  const port = await listen(t, tls.createServer({cert: fs.readFileSync(certificate), key: fs.readFileSync(key)}, outer =>
    pipeline(outer, net.connect(inspector.port, inspector.hostname), outer, () => {})));
  const trace = path.join(folder, 'trace.json');
  const recording = (source, options) => start(t, stackwire, ['record', '-d', '500ms', '-o', trace, '--cdp', source], options);
  for (const source of [`https://127.0.0.1:${port}`, `wss://127.0.0.1:${port}${inspector.pathname}`]) {
    await recording(source, {env}).printed(/wrote [1-9]/);
    assert.ok(sumOf(report(trace), 'hot') > 0);
  }
  await recording(`https://127.0.0.1:${port}`).printed(/certificate verify failed/);
  await recording(`https://localhost:${port}`, {env}).printed(/must be for localhost/);
});

test('a key that is not the certificate’s is refused at the start', t => {
  if (lacks(t, 'openssl')) return;
  const folder = scratch(t);
  const [own, other] = ['IP:127.0.0.1', 'DNS:localhost'].map(name => certificateFor(folder, name));
  const refusal = (certificate, key) => exec(stackwire, ['serve', '--port', 0, '--tls-cert', certificate, '--tls-key', key, fixture('go/heap.pprof')]).stderr;
  assert.match(refusal(own.certificate, other.key), /DN\.key: this is not the key of/);
  assert.match(refusal(own.key, own.key), /IP\.key: this is not a PEM certificate/);
});

test('the pprof routes that have no profile are declined as Go declines them', async t => {
  const server = await serveApi(t, [fixture('go/heap.pprof')]);
  assert.match(await (await server.fetch('debug/pprof/')).text(), /^profile\t/m);
  assert.equal((await server.fetch('debug/pprof/heap')).status, 200);
  for (const name of ['goroutine', 'block', 'mutex']) {
    const response = await server.fetch(`debug/pprof/${name}?seconds=1`);
    assert.deepEqual([response.status, response.headers.get('X-Go-Pprof'), await response.text()], [404, '1', 'Unknown profile\n']);
  }
});
