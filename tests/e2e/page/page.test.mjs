// The page in real Chromium. Each state's screenshot is left in build/screenshots.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';
import {largeProfile, serveApi} from '../support/api_client.mjs';
import {check, fixture, panel, report, scratch, stackwire, start, sumOf, until, workload} from '../support/harness.mjs';
import {shape} from '../support/native.mjs';
import {pageTest, shown, visit} from '../support/page_driver.mjs';
import {listen, node} from '../support/runtimes.mjs';
import {holdFor} from '../support/waiting.mjs';

const DART = fixture('dart/split-usertags.json.gz');

/** Serves one document as another site would, and resolves to its address. */
async function otherSite(t, html) {
  const site = http.createServer((_, response) => response.setHeader('Content-Type', 'text/html').end(html));
  return `http://localhost:${await listen(t, site)}`;
}

pageTest('each metric of a heap profile is shown in its own unit', async t => {
  const server = await serveApi(t, [DART]);
  const heap = fixture('go/heap.pprof');
  const {id} = await server.uploadFile(heap);
  const page = await visit(t, `${server.url}#recording=${id}`);
  await page.shows('.totals', /^[\d.]+ MiB inuse_space$/);
  await page.picture('heap');
  await page.choose('Metric', 'alloc_objects');
  const {total} = report(heap, '--metric', 'alloc_objects').metric;
  await page.shows('.totals', new RegExp(`^${total.toLocaleString('en-US')} alloc_objects$`));
  await page.shows('tbody', /^(?!.* ms).*main\.keep/s);
});

pageTest('record, filter by thread, and download a trace that DevTools loads', async t => {
  const server = await serveApi(t, ['--token', '0123456789abcdef', '--', workload('known_split'), '--seconds', 90, '--depth', 10]);
  const page = await visit(t, server.url);
  await page.shows('.state', /native · ready/);
  assert.match(await page.$eval('.address input', ({value}) => value), /^devtools:.*ws=127.0.0.1:\d+\/token\//);
  await page.picture('empty');
  await page.press('Record');
  await page.shows('.progress', /\d s · \d,\d{3} samples/);
  await page.shows('canvas', /chain_leaf/);
  await page.picture('recording');
  await page.press('Stop');
  await page.shows('main', /Download/);
  await page.shows('canvas', /chain_leaf/);
  await page.shows('.retention', /At 512 MB or 1,000 recordings, the oldest is dropped/);
  await page.picture('recorded');
  await page.choose('Thread', 'split');
  await page.shows('tbody .name', /^hot_60.*\nwarm_30.*\ncool_10/);
  await page.shows('canvas', /^(?!.*chain_leaf).*hot_60/s);

  const file = await page.download('DevTools trace');
  const {id} = (await server.recordings())[0];
  assert.match(path.basename(file), /^known_split-\d{8}-/);
  assert.equal(report(file).samples, (await server.ask('GET', `recordings/${id}/report?thread=split`)).samples);
  await server.stop();
  await page.choose('Thread', 'All threads');
  await page.shows('.connection', /does not answer/);
  await page.waitForSelector('.graph', {hidden: true});
  assert.equal((await page.$eval('body', body => body.innerText)).match(/does not answer/g).length, 1);
  await page.picture('disconnected');
  assert.match(JSON.stringify(await panel(t, 'downloaded', '--load', file)), /hot_60/);
});

pageTest('upload, search, filter by tag, sort, and zoom by mouse and by keyboard', async t => {
  const server = await serveApi(t, [DART]);
  const page = await visit(t, server.url);
  await (await page.waitForSelector('input[type=file]')).uploadFile(DART);
  const whole = report(DART);
  await page.shows('tbody tr:first-child', new RegExp(`^hot.*${shown(sumOf(whole, 'hot'))}`));

  await page.type('input[type=search]', 'WARM ');
  await page.shows('.totals', new RegExp(`Matches: ${shown(sumOf(whole, 'warm', 'total_us'))}`));
  await page.shows('tbody .name', /^warm$/);
  assert.deepEqual(await page.colorOf('warm'), [0xc5, 0x8c, 0xf5]);
  await page.picture('search');
  for (let i = 0; i < 5; i++) await page.keyboard.press('Backspace');

  await page.choose('User tag', 'render');
  await page.shows('.totals', new RegExp(`^${shown(report(DART, '--user-tag', 'render').threads[0].busy_us)} wall`));
  await page.choose('User tag', 'Any');
  await page.shows('.totals', new RegExp(`^${shown(whole.threads[0].busy_us)} wall`));
  await page.shows('tbody', /warm/);
  await page.click('#sort-total');
  const widest = Math.max(...whole.functions.map(({total_us}) => total_us));
  await page.shows('tbody tr:first-child td:last-child', new RegExp(`^${shown(widest)}`));

  await page.clickBar('warm');
  await page.waitForSelector('button::-p-text(Reset zoom)', {visible: true});
  await page.shows('canvas', /^(?!.*^hot$).*warm/ms);
  await page.focus('.flame');
  await page.keyboard.press('Escape');
  await page.waitForSelector('button::-p-text(Reset zoom)', {hidden: true});
  await page.keyboard.press('ArrowDown');
  await page.shows('.bar-details', /^total (?!.* all$)/);
  await page.keyboard.press('Enter');
  await page.waitForSelector('button::-p-text(Reset zoom)', {visible: true});

  await page.setViewport({width: 390, height: 1500});
  await page.waitForFunction(() => document.querySelector('canvas').clientWidth < 390);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  assert.equal(await page.$eval('main', main => main.offsetTop), 0, 'a link opens on the graph');
  await page.picture('phone');
});

pageTest('compare two recordings, and delete one', async t => {
  const server = await serveApi(t, [DART]);
  await server.upload('before.folded', 'main;parse 300\nmain;render;layout 200\nmain;render;paint 100\nmain;legacy 80\n');
  const {id} = await server.upload('after.folded', 'main;parse 200\nmain;render;layout 450\nmain;render;paint 100\n');
  const page = await visit(t, `${server.url}#recording=${id}`);
  await page.choose('Compare with', 'before.folded');
  await page.shows('tbody tr', /^layout.*\+125\.0%.*legacy[^\n]*gone[^\n]*\nparse.*−33\.3%/s);
  assert.deepEqual(await page.colorOf('legacy'), [0x5f, 0xa0, 0xf2]);
  const [red, , blue] = await page.colorOf('layout');
  assert.ok(red > blue + 50);
  await page.choose('Thread', '(unnamed)');
  await page.shows('.totals', /680\.0 ms → 750\.0 ms/);
  await page.picture('compare');
  page.once('dialog', dialog => dialog.accept());
  await page.press('Delete');
  await page.shows('#recordings h3', /^before.folded$/);
  await page.goBack();
  await page.shows('main', /no longer kept/);
});

pageTest('a double click acts once, and the card of a program that has died says so', async t => {
  const [command, ...args] = shape('clock', 300);
  const program = start(t, command, args);
  const server = await serveApi(t, ['--pid', program.pid]);
  const page = await visit(t, server.url);
  /** The second click comes once the first has had its effect, as it does when the server is quick. */
  const doubleClick = async label => {
    await page.hover('.record');
    for (const clickCount of [1, 2]) {
      await page.mouse.down({clickCount});
      await page.mouse.up({clickCount});
      await page.shows('.record:not([aria-disabled=true])', label);
    }
    await holdFor(500);  // The label must not change back.
    assert.match((await page.texts('.record'))[0], label);
  };
  await page.shows('.state', /ready/);
  await doubleClick(/^Stop$/);
  await doubleClick(/^Record$/);
  assert.equal((await server.recordings()).length, 1);

  await page.press('Record');
  await page.shows('.progress', /[1-9]\d* samples/);
  await program.stop('SIGKILL');
  await page.shows('.state', /^native · exited: press Stop/);
  await page.picture('exited');
  await page.shows('.record:not([aria-disabled=true])', /^Stop$/);
  await page.press('Stop');
  await until('the second recording', async () => (await server.recordings()).length === 2);
});

pageTest('a slow Stop is shown as one, also after a reload', async t => {
  const program = await node(t);
  const server = await serveApi(t, program.source);
  const page = await visit(t, server.url);
  await page.shows('.state', /ready/);
  await page.press('Record');
  await page.shows('.progress', /[1-9][\d,]* samples/);
  program.signal('SIGSTOP');
  await page.press('Stop');
  await until('the stop to begin', async () => !(await server.ask('GET', 'targets')).targets[0].recording);
  await page.reload();
  await page.shows('.state', /./);
  assert.deepEqual(await page.texts('.state'), ['cdp · collecting the samples…']);
  assert.doesNotMatch(await page.$eval('#recordings', list => list.innerText), /None yet/);
  await page.picture('stopping');
  program.signal('SIGCONT');
  await page.shows('#recordings h3', /Node\.js/);
  await page.shows('.state', /ready/);
});

pageTest('an open page follows a restart, and a damaged saved file gives one error', async t => {
  const folder = scratch(t);
  const saving = await serveApi(t, ['--save-dir', folder, DART]);
  const [cut, missing] = [await saving.upload('cut', 'a 1\n'), await saving.upload('missing', 'a 1\n')];
  await saving.stop();
  const first = await serveApi(t, [DART]);
  const page = await visit(t, first.url);
  await page.shows('.state', /file/);
  await first.stop();
  await start(t, stackwire, ['serve', '--port', new URL(first.url).port, '--save-dir', folder, DART]).printed(/download/);
  await page.shows('#recordings h3', /cut/);
  assert.match((await page.texts('.retention'))[0], new RegExp(`^Saved in ${folder}`));

  fs.truncateSync(path.join(folder, cut.file), 200);
  fs.rmSync(path.join(folder, missing.file));
  for (const {id, file} of [cut, missing]) {
    await page.click(`#recording-${id} a`);
    await page.shows('main .note.error', new RegExp(file));
    await page.waitForSelector('.graph.failed');
    await page.picture('damaged');
    assert.equal((await page.texts('main .note.error')).length, 1);
  }
  const question = new Promise(asked => page.once('dialog', dialog => dialog.dismiss().then(() => asked(dialog.message()))));
  await page.press('Delete');
  assert.ok((await question).includes(`and its file ${missing.file}`));
});

pageTest('dropped files: names are not treated as markup, and losses and errors are shown', async t => {
  const server = await serveApi(t, [DART]);
  const page = await visit(t, server.url);
  const markup = '<img src=x onerror="document.title=1">';
  const samples = [1000, 2000, 'never'].map(timestamp => ({timestamp, threadId: 1, userTag: markup, callStack: [{functionName: markup, scriptURL: markup}]}));
  await page.waitForSelector('#recordings');
  await page.evaluate(files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true, cancelable: true}));
  }, [[`${markup}.txt`, '{"no": "profile"}'], [`"${markup}"\n.json`, JSON.stringify({runtimeName: 'test', samples})]]);
  await page.shows('.note.error', /<img.*\.txt: its format is unknown/);
  await page.shows('.note.warning', /Invalid samples were skipped/);
  for (const selector of ['main h2', 'canvas', 'tbody .name', '.filters option']) await page.shows(selector, /<img src=x/);
  assert.equal(await page.$('img'), null);
  await page.picture('errors');
  assert.match((await server.fetch('')).headers.get('Content-Security-Policy'), /^default-src 'none'; script-src 'sha256-/);
});

pageTest('another site can neither start, upload, delete nor read, unless it is allowed', async t => {
  const [stranger, friend] = [await otherSite(t, ''), await otherSite(t, '')];
  const server = await serveApi(t, ['--allow-origin', friend, DART]);
  const {id} = await server.uploadFile(DART);
  const attempt = page => page.evaluate((api, kept) => Promise.all([
    fetch(`${api}/recordings`), fetch(`${api}/targets/default/start`, {method: 'POST'}),
    fetch(`${api}/recordings`, {method: 'POST', body: 'a 1'}), fetch(`${api}/recordings/${kept}`, {method: 'DELETE'}),
  ].map(reply => reply.then(({status}) => status, () => 'blocked'))), `${server.url}api`, id);

  const page = await visit(t, stranger);
  assert.deepEqual(await attempt(page), Array(4).fill('blocked'));
  const [scrape] = await Promise.all([page.waitForNavigation(), page.evaluate(url => location.assign(url), `${server.url}debug/pprof/profile`)]);
  assert.equal(scrape.status(), 403);
  assert.deepEqual((await server.recordings()).map(kept => kept.id), [id]);
  assert.equal((await server.ask('GET', 'targets')).targets[0].recording, null);
  assert.deepEqual(await attempt(await visit(t, friend)), [200, 200, 201, 204]);
});

pageTest('a million samples reach the page as a bounded number of bars', async t => {
  const server = await serveApi(t, [DART]);
  const {id} = await server.upload('large', largeProfile(1_000_000));
  const page = await visit(t, `${server.url}#recording=${id}`);
  await page.shows('.totals', /^1,000,000\.0 ms wall/);
  await page.shows('tbody', /function/);
  const bytes = await page.evaluate(() => Math.max(...performance.getEntriesByType('resource').map(entry => entry.decodedBodySize)));
  assert.ok(bytes > 10_000 && bytes < 500_000, `the largest response has ${bytes} bytes`);
  await page.picture('large');
});

test('the perfetto output of every fixture nests, and has the self times of its report', async t => {
  const files = fs.readdirSync(fixture(''), {recursive: true}).filter(name => /(?<!\.report\.json|\.replay)\.gz$/.test(name)).map(fixture);
  assert.ok(files.length > 10);
  await check(t, 'slices.mjs', stackwire, ...files);
});
