// The page's views, from a recording down to a line. Its numbers must be those of `report --json` under the same filters.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {exec, fixture, lacks, panel, report, root, scratch, stackwire, start, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {pageTest, shown, visit} from '../support/page_driver.mjs';

const MARKUP = '</script><img src=x onerror=alert(1)>';

/** Three seconds of two threads. In the middle one, `main` spends its time in `compact`. */
function hiccup(t) {
  const samples = [];
  const frame = (functionName, file = 'app.js') => ({functionName, scriptURL: `file:///srv/${file}`});
  for (let ms = 0; ms < 3000; ms++) {
    const inner = ms >= 1000 && ms < 2000 && ms % 5 ? [frame('compact', 'store.js'), frame('save')] : [frame('encode', 'codec.js'), frame(ms % 3 ? 'render' : 'save')];
    samples.push({timestamp: 1e6 + 1000 * ms, threadId: 1, userTag: ms % 2 ? 'cart' : 'search', callStack: [...inner, frame('main')]});
    samples.push({timestamp: 1e6 + 1000 * ms, threadId: 2, callStack: [frame(ms === 7 ? 'rare' : ms % 4 ? MARKUP : ''), frame('worker')]});
  }
  const file = path.join(scratch(t), 'hiccup.json');
  fs.writeFileSync(file, JSON.stringify({runtimeName: 'shop', samples}));
  return file;
}

async function opened(t, file, ...options) {
  const server = await serveApi(t, [...options, file]);
  const {id} = await server.ask('POST', 'targets/default/snapshot');
  return {server, id, page: await visit(t, `${server.url}#recording=${id}`)};
}

const rangeOf = page => ['from', 'to'].flatMap(edge => [`--${edge}`, `${page.place().get(`${edge}_us`)}us`]);
const cellsOf = (page, table) => page.$$eval(`table[aria-label=${table}] tbody tr`,
    rows => rows.map(row => [...row.children].map(cell => (cell.querySelector('.name') ?? cell).firstChild?.textContent ?? '')));

async function showsRows(page, table, expected) {
  const spelled = rows => JSON.stringify(rows.map(row => row.join(' | ')).sort());
  let seen;
  await until(() => `${spelled(expected)} in ${table}: ${seen}`, async () => (seen = spelled(await cellsOf(page, table))) === spelled(expected), 15);
}

async function agreesWithReport(page, ...args) {
  const {functions, metric} = report(...args);
  assert.ok(functions.length > 0);
  await showsRows(page, 'Functions', functions.map(({name, self, total}) => [name || '(anonymous)', shown(self / 1000), shown(total / 1000)]));
  await page.shows('.totals', new RegExp(`^${shown(metric.total / 1000)}`));
}

async function agreesOnNeighbours(page, name, ...args) {
  const answer = report(...args, '--callers', name);
  for (const table of ['Callers', 'Callees']) await showsRows(page, table, answer[table.toLowerCase()].map(row => [row.name, shown(row.total / 1000)]));
}

const openFunction = (page, name) => page.locator(`.functions .name::-p-text(${name})`).click();

pageTest('a range, threads and a label narrow every view, survive a reload, and are undone by Back', async t => {
  const file = hiccup(t);
  const {page} = await opened(t, file);
  await agreesWithReport(page, file);
  await page.drag(.3, .7);
  const range = rangeOf(page);
  await agreesWithReport(page, file, ...range);
  await page.click('.strip.thread .lane');
  await agreesWithReport(page, file, ...range, '--thread', 1);
  await page.choose('User tag', 'cart');
  await agreesWithReport(page, file, ...range, '--thread', 1, '--user-tag', 'cart');
  await page.clickBar('save');
  await page.type('input[type=search]', 'store.js');
  await page.shows('.functions .name', /^compact$/);
  await page.picture('range');

  await page.reload();
  await page.shows('.functions .name', /^compact$/);
  await page.shows('canvas', /^(?!.*render).*compact/s);
  await page.shows('select option:checked', /cart/);
  for (let step = 0; step < 3; step++) await page.goBack();
  await agreesWithReport(page, file, ...range, '--thread', 1);
  await page.keyboard.down('Control');
  await (await page.$$('.strip.thread button'))[1].click();
  await page.keyboard.up('Control');
  await agreesWithReport(page, file, ...range);
  await page.press('Zoom to range');
  await page.shows('.axis', /^0\.90 s.*2\.10 s$/);
});

pageTest('a slow range is compared with a normal one, largest growth first, and a deleted baseline is reported', async t => {
  const file = hiccup(t);
  const {page, server, id} = await opened(t, file);
  await page.drag(.05, .25);
  const calm = report(file, ...rangeOf(page));
  await page.press('Use as baseline');
  await page.drag(.4, .6);
  const growth = name => sumOf(report(file, ...rangeOf(page)), name) - sumOf(calm, name);
  await page.shows('.functions tbody tr', new RegExp(`^compactstore.js\\+${shown(growth('compact'))}.*\nencodecodec.js−${shown(-growth('encode'))}[^\n]*$`, 's'));
  await page.picture('two-ranges');

  const other = await server.uploadFile(file);
  await page.type('input[type=search]', 'anonym');
  await page.shows('.functions .name', /^\(anonymous\)$/);
  await page.choose('Compare with', 'hiccup');
  assert.equal(page.place().get('search'), 'anonym');
  await server.fetch(`api/recordings/${other.id}`, {method: 'DELETE'});
  await page.shows('main .note', /compares with is no longer kept/);
  assert.equal((await server.ask('POST', 'targets/default/snapshot')).id, id, 'a file opens as the same recording again');
});

pageTest('a function has its callers and callees, the graph inverts, and focus and hide act as in a report', async t => {
  const file = hiccup(t);
  const {page} = await opened(t, file);
  await openFunction(page, 'encode');
  await agreesOnNeighbours(page, 'encode', file);
  await page.locator('#Callers-1').click();
  await agreesOnNeighbours(page, 'save', file);
  await page.click('#focus');
  await agreesWithReport(page, file, '--focus', '^save$');
  await page.click('#hide');
  await page.click('.chip');
  await agreesWithReport(page, file, '--hide', '^save$');
  await openFunction(page, 'encode');
  await page.press('Hide codec.js');
  await agreesWithReport(page, file, '--hide', '^save$', '--hide-library', 'codec');
  assert.equal(report(file, '--hide-library', '.').metric.total, report(file).metric.total, 'hiding loses no cost');
  await page.goBack();
  await page.press('Focus codec.js');
  await agreesWithReport(page, file, '--hide', '^save$', '--focus-library', 'codec');

  await page.press('Invert');
  await until('encode to come first', async () => (await page.bar('encode')).y < (await page.bar('render')).y);
  await page.clickBar('render');
  await page.shows('.bar-details', new RegExp(`^total ${shown(report(file, '--callers', 'encode').callers[0].total / 1000)}`));
  await page.picture('inverted');
});

pageTest('a match that is too narrow for a bar is still drawn', async t => {
  const {page} = await opened(t, hiccup(t));
  await page.type('input[type=search]', 'rare');
  await page.shows('.totals', /Matches: 1\.0 ms/);
  const {y} = await page.bar('(anonymous)');
  const purple = await page.$eval('canvas', (canvas, row) =>
    [...new Uint32Array(canvas.getContext('2d').getImageData(0, row, canvas.width, 1).data.buffer)].filter(pixel => pixel === 0xfff9d0e6).length, y);
  assert.ok(purple >= 2, `${purple} pixels`);
});

pageTest('a selection goes to DevTools, and into one file that needs no server', async t => {
  const file = hiccup(t);
  const {page, server} = await opened(t, file);
  const exported = await page.download('This page');
  await page.drag(.4, .6);
  await page.click('.strip.thread .lane');
  await page.click('summary::-p-text(Open in DevTools)');
  await page.picture('hand-on');
  const address = await until('the address', () => page.$eval('.menu input', ({value}) => value));
  const drawn = JSON.stringify(await panel(t, 'handed-on', address.replace(/.*ws=/, 'ws://'), '--seconds', 0));
  assert.equal((await server.recordings()).length, 1);
  assert.match(drawn, /^(?!.*worker).*compact/);
  await server.stop();

  const alone = await visit(t, `file://${exported}`);
  await alone.setOfflineMode(true);
  await agreesWithReport(alone, file);
  await alone.shows('canvas', /<\/script><img/);
  assert.equal(await alone.$('img'), null);
  await alone.drag(.2, .5);
  await agreesWithReport(alone, file, ...rangeOf(alone));
  await alone.clickBar('save');
  await agreesOnNeighbours(alone, 'save', file, ...rangeOf(alone));
  await alone.shows('canvas', /^all\nmain\nsave\ncompact\nencode$/);
  await alone.picture('exported');
  await alone.press('Invert');
  await alone.click('.strip.thread button');
  await agreesWithReport(alone, file, ...rangeOf(alone), '--thread', 1);
  await until('compact to come first', async () => (await alone.bar('compact')).y < (await alone.bar('main')).y);

  succeed(stackwire, ['convert', file, '--thread', 1, '-o', exported]);
  await alone.goto(`file://${exported}`);
  await agreesWithReport(alone, file, '--thread', 1);
});

pageTest('a wait leads to the thread that held the lock, and on to its lines', async t => {
  const file = path.join(scratch(t), 'waits.json');
  succeed(stackwire, ['record', '-o', file, '--', workload('waits'), 10]);
  const {page} = await opened(t, file, '--source-root', path.join(root, 'tests'));
  await page.press('Waits');
  const lock = report(file, '--metric', 'wait').waits.find(wait => wait.cause === 'lock' && wait.ended_by?.function === 'count_coins');
  await page.shows('.waits tbody tr', new RegExp(`${lock.function}lock.*${shown(lock.wait_us)}${lock.count}cashier in count_coins`));
  await page.shows('.strip.counter', /\d MiB/);
  assert.ok(await page.$$eval('.thread .waiting', paths => paths.some(each => each.getBBox().height > 90)));
  await page.picture('waits');
  await page.press('cashier in count_coins');
  await page.shows('.label[aria-pressed=true] .name', /^cashier$/);
  assert.equal(Number(page.place().get('from_us')), lock.longest.from_us);
  await page.picture('other-side');
  await openFunction(page, 'count_coins');
  const {lines} = report(file, ...rangeOf(page), '--thread', 'cashier', '--metric', page.place().get('metric') ?? 'cpu', '--lines', 'count_coins');
  const text = fs.readFileSync(path.join(root, 'tests/workloads/waits.cpp'), 'utf8').split('\n');
  await page.waitForSelector('.hottest');
  const costly = (await cellsOf(page, 'Source')).filter(([total]) => total).map(([total, , , code]) => [total, code]);
  assert.deepEqual(costly, lines.map(({line, total}) => [shown(total / 1000), text[line - 1]]));
  await page.picture('source');

  const withheld = await opened(t, file);
  await openFunction(withheld.page, 'count_coins');
  await withheld.page.shows('.source', /waits\.cpp is not served/);
  assert.equal((await withheld.server.fetch(`api/recordings/${withheld.id}/source?url=/etc/passwd`)).status, 404);
});

pageTest('while a target records, its timeline and graph grow, and the view stays when it stops', async t => {
  const server = await serveApi(t, ['--', workload('known_split'), '--seconds', 90, '--depth', 10]);
  const page = await visit(t, server.url);
  await page.locator('.rate input').fill('5e2');
  await page.press('Record');
  await page.shows('canvas', /hot_60/);
  assert.equal((await server.ask('GET', 'targets')).targets[0].recording.rate, 500);
  const sizes = async () => [(await page.texts('.totals'))[0], (await page.texts('.axis span')).at(-1)];
  const first = await sizes();
  await until('growth', async () => (await sizes()).every((size, i) => size !== first[i]));
  await page.choose('Thread', 'split');
  await page.picture('live');
  const counted = (await server.ask('GET', 'targets')).targets[0].recording.samples;
  await page.press('Stop');
  await page.shows('main', /Download selection/);
  assert.ok(counted <= (await server.recordings())[0].samples, 'the live count has only samples in it');
});

pageTest('a thousand threads are grouped by process, the busiest first', async t => {
  const server = await serveApi(t, [fixture('go/heap.pprof')]);
  const samples = Array.from({length: 1000}, (_, thread) => Array.from({length: thread === 700 ? 50 : 3},
      (__, ms) => ({timestamp: 1000 * (ms + 1), threadId: thread, callStack: [{functionName: 'work'}]}))).flat();
  const {id} = await server.upload('many', JSON.stringify({runtimeName: 'pool', samples}));
  const page = await visit(t, `${server.url}#recording=${id}`);
  await page.shows('.strip .name', /^pool · 1,000 threads\nThread 700\n/);
  await page.press('988 less busy threads');
  await page.shows('.more-strips', /^952 less busy threads/);
});

pageTest('stackwire open lists its files, and shows the first in the browser', async t => {
  const folder = scratch(t);
  fs.writeFileSync(path.join(folder, 'xdg-open'), '#!/bin/sh\necho "browser: $1" >&2\n', {mode: 0o755});
  const running = start(t, stackwire, ['open', '--port', 0, hiccup(t), fixture('go/heap.pprof')], {env: {PATH: folder}});
  const page = await visit(t, (await running.printed(/browser: (\S+)\n/))[1]);
  await page.shows('#recordings h3', /^hiccup.json\nheap.pprof$/);
  await page.shows('canvas', /compact/);
});

test('an upload gets its names from --symfs, and from no other folder', async t => {
  if (lacks(t, 'perf')) return;
  const folder = scratch(t);
  const data = path.join(folder, 'perf.data');
  exec('perf', ['record', '-q', '-N', '-e', 'cpu-clock', '-o', data, '--', workload('known_split'), '--seconds', 0.3]);
  fs.mkdirSync(path.join(folder, 'symbols'));
  const server = await serveApi(t, ['--symfs', path.join(folder, 'symbols'), fixture('go/heap.pprof')]);
  const uploaded = async () => server.ask('GET', `recordings/${(await server.uploadFile(data)).id}/report`);
  const unnamed = await uploaded();
  assert.equal(sumOf(unnamed, 'hot_60'), 0);
  assert.match(unnamed.warnings.join(), /^(?!.*not found).*known_split was not opened.*stackwire open/);
  fs.copyFileSync(workload('known_split'), path.join(folder, 'symbols/known_split'));
  assert.equal(sumOf(await uploaded(), 'hot_60'), sumOf(report(data), 'hot_60'));
});
