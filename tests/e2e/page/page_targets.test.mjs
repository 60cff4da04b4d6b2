// What the page says while a recording ends, and after its program has.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {commandPidOf, scratch, start, until, workload} from '../support/harness.mjs';
import {byMouseAndKeyboard, cpuProfile, inBothBrowsers, pageTest, shared, visit} from '../support/page_driver.mjs';
import {node} from '../support/runtimes.mjs';
import {holdFor} from '../support/waiting.mjs';

const BUSY = [workload('known_split'), '--seconds', 90, '--depth', 10];

const killCommand = async server => process.kill(await commandPidOf(server.url), 'SIGKILL');

inBothBrowsers('a slow Stop leaves the graph in place, and shows no error', async (t, open) => {
  const program = await node(t);
  const server = await serveApi(t, program.source);
  const page = await open(server.url);
  await page.shows('.state', /ready/);
  await page.press('Record');
  await page.shows('canvas', /hot/);
  await page.evaluate(() => {
    window.said = new Set();
    new MutationObserver(() => document.querySelectorAll('main .error, .advice, .graph.failed').forEach(each => window.said.add(each.textContent)))
        .observe(document.body, {subtree: true, childList: true, attributes: true});
  });
  program.signal('SIGSTOP');
  const refused = page.waitForResponse(response => response.status() === 409 && response.url().includes('/flame'));
  await page.use('.record');
  await refused;
  await page.shows('main .title', /Stopped\. Collecting the last samples/);
  await page.picture('slow-stop');
  program.signal('SIGCONT');
  await page.shows('main', /Download/);
  await page.shows('canvas', /hot/);
  assert.deepEqual(await page.evaluate(() => [...window.said].filter(Boolean)), []);
});

byMouseAndKeyboard('on a phone Stop stays visible, and the page says that the program was killed', async (t, open) => {
  const server = await serveApi(t, ['--', ...BUSY]);
  const page = await open(server.url);
  await page.setViewport({width: 390, height: 800});
  await page.shows('.state', /ready/);
  await page.press('Record');
  await page.shows('main .title', /Recording\. This grows/);
  await page.shows('.functions', /hot_60/);
  assert.ok(await page.$eval('main .stop', stop => stop.getBoundingClientRect().bottom < 300));
  await killCommand(server);
  await page.shows('main .title', /The program has exited/);
  await page.shows('.markers', /killed by SIGKILL/);
  await page.picture('phone-killed');
  await page.use('main .stop');
  await page.shows('.notes', /known_split \(pid \d+\) was killed by SIGKILL, [\d.]+ s into the recording/);
});

/** A server that keeps 2 s, of a program that died longer ago than that. */
const afterTheEnd = shared(async file => {
  const server = await serveApi(file, ['--keep', '2s', '--', ...BUSY]);
  await until('samples', async () => (await server.ask('POST', 'targets/default/snapshot')).samples > 100);
  await killCommand(server);
  await holdFor(3000);
  return server;
});

byMouseAndKeyboard('the last seconds of a program that has exited stay available beyond --keep', async (t, open) => {
  const server = await afterTheEnd();
  const page = await open(server.url);
  await page.shows('.state', /exited/);
  await page.press('Last 2 s');
  await page.shows('.functions', /hot_60/);
  assert.ok((await server.recordings())[0].length_us <= 2_100_000);
  await page.picture('last-seconds');
});

test('a scrape does not repeat the last seconds of a program that has exited', async () => {
  const server = await afterTheEnd();
  const scraped = Buffer.from(await (await server.fetch('debug/pprof/profile?seconds=1')).arrayBuffer());
  const response = await server.fetch('api/recordings', {method: 'POST', body: scraped});
  assert.equal(response.status, 201);
  assert.equal((await response.json()).samples, 0);
});

pageTest('two targets with one command line are told apart, and each keeps its own recording in view', async t => {
  const programs = [start(t, 'sleep', [90]), start(t, 'sleep', [90])];
  const server = await serveApi(t, programs.flatMap(({pid}) => ['--pid', pid]));
  const [, first, second] = (await server.ask('GET', 'targets')).targets;
  for (const {id} of [first, second]) await server.ask('POST', `targets/${id}/start`);
  const kept = await server.ask('POST', `targets/${first.id}/stop`);
  await server.ask('POST', `targets/${second.id}/stop`);
  const page = await visit(t, `${server.url}#target=${first.id}`);
  await page.shows('.where', new RegExp(`^\npid ${programs[0].pid}\npid ${programs[1].pid}$`));
  assert.equal(page.place().get('recording'), kept.id);
  await page.picture('namesake-targets');
});

test('a file is one recording however often the server restarts, until the file changes', async t => {
  const folder = scratch(t);
  const file = path.join(folder, 'app.cpuprofile');
  const opened = async name => {
    fs.writeFileSync(file, cpuProfile('/app', [5, `${name} app.js 1`]));
    const server = await serveApi(t, ['--save-dir', path.join(folder, 'saved'), file]);
    const {id} = await server.ask('POST', 'targets/default/snapshot');
    const listed = (await server.recordings()).length;
    await server.stop();
    return [id, listed];
  };
  const [id] = await opened('old');
  assert.deepEqual(await opened('old'), [id, 1]);
  assert.equal((await opened('new'))[1], 2);
});
