// The page must never show a number of another function, range or metric than the one that it names.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {serveApi} from '../support/api_client.mjs';
import {fixture, report, scratch, stackwire, succeed, until, workload} from '../support/harness.mjs';
import {byMouseAndKeyboard, cpuProfile, inBothBrowsers, pageTest, shared, shown, visit} from '../support/page_driver.mjs';

const MAIN = 'main app.js 1';
const HEAP = fixture('go/heap.pprof');

const site = shared(async file => {
  const folder = scratch(file);
  for (const name of ['a', 'b']) {
    fs.mkdirSync(path.join(folder, name));
    fs.writeFileSync(path.join(folder, name, 'index.js'), `function run() {\n  work_of_${name}();\n}\n`);
  }
  const server = await serveApi(file, ['--source-root', folder, HEAP]);
  const kept = async (name, content) => (await server.upload(name, content)).id;
  const ids = {
    old: await kept('old', cpuProfile('/builds/1', [244, MAIN, 'work jobs.js 10'], [100, MAIN, 'legacy app.js 30'], [56, MAIN])),
    new: await kept('new', cpuProfile('/builds/2', [604, MAIN, 'work jobs.js 14'], [96, MAIN])),
    shop: await kept('shop', cpuProfile(folder, [600, MAIN, 'run a/index.js 1', 'parse node_modules/csv/lib.js 5'], [400, MAIN, 'run a/index.js 1'],
        [500, MAIN, 'run b/index.js 1'], [500, MAIN, 'flush app.js 9'])),
    heap: await kept('heap', fs.readFileSync(HEAP)),
  };
  return {kept, ids, address: (name, more = '') => `${server.url}#recording=${ids[name] ?? name}${more}`};
});

const openRow = (page, text) => page.use(`.functions tbody button::-p-text(${text})`);
const fieldsOf = page => page.$$eval('.range-controls input', fields => fields.map(({value}) => value));

inBothBrowsers('focus and hide find a function and its file in a baseline where they have moved', async (t, open) => {
  const {address, ids} = await site();
  const page = await open(address('new', `&before=${ids.old}`));
  await openRow(page, 'work');
  await page.shows('.cost', /^total 244\.0 ms → 604\.0 ms/);
  for (const button of ['#focus', '#focus-library']) {
    await page.use(button);
    await page.shows('.totals', /^244\.0 ms → 604\.0 ms/);
    await page.use('.chip');
    await page.shows('.totals', /^400\.0 ms → 700\.0 ms/);
  }
  await page.use('#hide');
  await page.shows('.functions tbody tr', /^mainapp\.js:1\+400\.0 ms[^\n]*\nlegacy[^\n]*$/);
  await page.picture('hidden-in-comparison');
});

inBothBrowsers('functions with the same name and file name each have their own cost and source', async (t, open) => {
  const page = await open((await site()).address('shop'));
  for (const [name, total] of [['a', '1,000'], ['b', '500']]) {
    await openRow(page, `${name}/index.js:1`);
    await page.shows('.cost', new RegExp(`^total ${total}\\.0 ms`));
    await page.shows('.source .code', new RegExp(`work_of_${name}`));
  }
  await page.picture('namesakes');
  await page.use('#focus-library');
  await page.shows('.totals', /^500\.0 ms/);
});

inBothBrowsers('a range without the zoomed function ends the zoom, and its panel says that it has no cost', async (t, open) => {
  const page = await open((await site()).address('shop'));
  await page.openBar('flush', 'Down', 'Down', 'Right');
  await page.shows('canvas', /^all\nmain\nflush$/);
  await page.chooseRange(1400, 1800, 2000);
  await page.shows('.totals', /^[34]\d\d\.\d ms/);
  await page.shows('canvas', /^all\nmain\nflush$/);
  await page.chooseRange(100, 500, 2000);
  await page.shows('canvas', /^all\nmain\nrun\nparse$/);
  await page.shows('.cost', /^It has no wall in this selection/);
  assert.equal(page.place().get('zoom'), null);
  await page.picture('not-in-range');
});

byMouseAndKeyboard('a function that is gone opens with what it cost before', async (t, open) => {
  const {address, ids} = await site();
  const page = await open(address('new', `&before=${ids.old}`));
  await openRow(page, 'legacy');
  await page.shows('.cost', /^total 100\.0 ms → 0\.0 ms \(−100\.0 ms, gone\)/);
  await page.shows('[aria-label=Callers] tr', /^main.*gone$/);
  await page.picture('gone');
});

byMouseAndKeyboard('recordings with different default metrics are compared in one that both have, or not at all', async (t, open) => {
  const {address, kept, ids} = await site();
  const allocations = path.join(scratch(t), 'allocations.pb.gz');
  succeed(stackwire, ['convert', HEAP, '--metric', 'alloc_space', '-o', allocations]);
  const page = await open(address('heap', `&before=${await kept('allocations', fs.readFileSync(allocations))}`));
  await page.shows('.totals', /^(.*) → \1 alloc_space \(0\.0%\)$/);
  await page.enter('[aria-label="Compare with"]');
  await page.keyboard.type('old\n');
  await page.shows('.analysis .note.warning', /shown alone\. It has .*inuse_space, and .* has wall/);
  assert.equal(page.place().get('before'), ids.old);
  await page.shows('.totals', /^[\d.]+ MiB inuse_space$/);
  await page.picture('incomparable');
});

pageTest('two kinds of time are compared with a warning', async t => {
  const {address, kept} = await site();
  const page = await visit(t, address('new', `&before=${await kept('cpu', 'app 1 1.000000: 1000000 cpu-clock:\n\t1 main (app)\n\n')}`));
  await page.shows('.graph .note.warning', /two different metrics: cpu before, wall after/);
});

inBothBrowsers('a typed range is applied, and an invalid one gets a message', async (t, open) => {
  const page = await open((await site()).address('shop'));
  const [from, to] = ['[aria-label^="From this"]', '[aria-label^="To this"]'];
  await page.waitForSelector('.lane');
  await page.enter(from);
  await page.keyboard.type('1200');
  await page.enter(to);
  await page.shows('.totals', /^800\.0 ms/);
  await page.keyboard.type('1500\n');
  await page.shows('.totals', /^300\.0 ms/);
  await page.enter(from);
  await page.$eval(from, field => field.select());
  await page.keyboard.type('1700.1');
  await page.enter(to);
  await page.shows('.range-summary', /From must be less than To\. Still showing 300\.0 ms/);
  assert.deepEqual(await fieldsOf(page), ['1700.1', '1500']);
  await page.$eval(to, field => field.select());
  await page.keyboard.type('1900');
  await page.press('Zoom to range');
  await page.shows('.totals', /^199\.9 ms/);
  await page.shows('.axis', /^1,700\.1 ms/);
});

inBothBrowsers('Back undoes one step, also after a search is edited', async (t, open) => {
  const page = await open((await site()).address('shop'));
  const step = () => ['search', 'inverted'].map(name => page.place().get(name)).join();
  const reaches = wanted => until(() => `${wanted}, and not ${step()}`, () => step() === wanted);
  await page.waitForSelector('.lane');
  await page.keyboard.press('/');
  await page.keyboard.type('fl', {delay: 60});
  await reaches('fl,');
  await page.press('Invert');
  await page.enter('input[type=search]');
  await page.keyboard.press('End');
  await page.keyboard.type('ush', {delay: 60});
  await reaches('flush,1');
  for (const earlier of ['fl,1', 'fl,', ',']) {
    await page.evaluate(() => history.back());
    await reaches(earlier);
  }
});

inBothBrowsers("only downloads that can work are offered, a selection's file name says that it is one, and a failure is shown", async (t, open) => {
  const {address, kept} = await site();
  const id = await kept('brief', cpuProfile('/app', [2000, MAIN]));
  const page = await open(address(id));
  const offered = () => page.texts('.choices a:not([hidden])').then(texts => texts.join());
  await page.chooseRange(500, 1000, 2000);
  assert.doesNotMatch(await offered(), /heapprofile/);
  const file = await page.download('DevTools trace');
  assert.match(path.basename(file), /^brief-[\d-]+-selection\.json$/);
  await page.shows('.totals', new RegExp(`^${shown(report(file).metric.total / 1000)}`));

  await page.evaluate(() => location.hash += '&label=broken');
  await page.use('summary::-p-text(Download)');
  await page.use('.choices a::-p-text(Folded)');
  await page.shows('main .problems', /label is 'broken'/);
  await page.evaluate(url => location.assign(url), address('heap'));
  await until('a heapprofile to be offered', async () => /heapprofile/.test(await offered()));
});

byMouseAndKeyboard('calls that are too narrow to draw can be opened, 24 at a time', async (t, open) => {
  const {address, kept} = await site();
  const narrow = Array.from({length: 3000}, (_, i) => `f${String(i).padStart(4, '0')} 1\n`).join('');
  const page = await open(address(await kept('flat', `wide 3000\n${narrow}`)));
  await page.openBar('…', 'Down', 'Right');
  await page.shows('canvas', /^all\n\(calls 2 to 25 of 3001\)\nf0000\n/);
  await page.picture('narrow-calls');
  await page.press('Smaller calls');
  await page.shows('canvas', /^all\n\(calls 26 to 49 of 3001\)\nf0024\n/);
  await page.press('Reset zoom');
  await page.shows('canvas', /^all\nwide\n…$/);
});

byMouseAndKeyboard('a source request that failed is made again', async (t, open) => {
  const page = await open((await site()).address('shop'));
  await page.evaluate(() => {
    const {fetch} = window;
    window.fetch = (url, init) => url.includes('/source?') ? (window.fetch = fetch, Promise.reject(new TypeError())) : fetch(url, init);
  });
  await openRow(page, 'a/index.js');
  await page.shows('.source', /does not answer/);
  await page.press('Try again');
  await page.shows('.source .code', /work_of_a/);
});

inBothBrowsers('own code takes the cost of its libraries, and the costliest lines have their text', async (t, open) => {
  const page = await open((await site()).address('shop'));
  await page.shows('.functions .name', /^parse\n/);
  await page.press('Own code');
  await page.shows('.functions tbody tr', /^runa\/index\.js:11,000\.0 ms(?!.*parse)/s);
  await page.press('Lines');
  await page.shows('.lines tbody tr', /runb\/index\.js:2work_of_b\(\);500\.0 ms/);
  await page.picture('lines');
  await page.use('.lines tbody button::-p-text(b/index.js:2)');
  await page.shows('.cost', /^total 500\.0 ms/);
});

const waits = shared(async file => {
  const trace = path.join(scratch(file), 'waits.json');
  succeed(stackwire, ['record', '-o', trace, '--', workload('waits'), 10]);
  return {trace, id: await (await site()).kept('waits', fs.readFileSync(trace))};
});

byMouseAndKeyboard('the waits follow the search and a comparison, and fit on a phone', async (t, open) => {
  const {trace, id} = await waits();
  const half = Math.round(report(trace).span_us / 2);
  const lockTime = (...range) => report(trace, '--metric', 'wait', ...range).waits.filter(({cause, function: name}) => cause === 'lock' && name === lock.function)
      .reduce((sum, wait) => sum + wait.wait_us, 0);
  const lock = report(trace, '--metric', 'wait').waits.find(wait => wait.cause === 'lock' && wait.ended_by?.function === 'count_coins');
  const page = await open((await site()).address(id));
  await page.press('Waits');
  await page.enter('input[type=search]');
  await page.keyboard.type(lock.function);
  await page.shows('.waits tbody tr', new RegExp(`^(.* in ${lock.function}.*(\n|$))+(Idle.*)?$`));
  await page.setViewport({width: 390, height: 1400});
  assert.ok(await page.$$eval('.waits, .waits tbody :is(th, button)', cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)));
  await page.picture('phone-waits');
  await page.setViewport({width: 1366, height: 820});

  await page.evaluate(more => location.hash += more, `&before=${id}&before_to_us=${half}`);
  await page.shows('.waits thead', /Change/);
  const change = await page.$$eval('.waits tbody tr', rows => rows.find(row => row.querySelector('th .aside').textContent === 'lock').cells[1].firstChild.textContent);
  assert.ok(Math.abs(1000 * change.replace(/[+,]| ms/g, '') - (lockTime() - lockTime('--to', `${half}us`))) < 100, change);
  await page.picture('waits-compared');
});

pageTest('a label has a menu in the metrics that have it, whatever its name, and its numbers are in order', async t => {
  const {address, kept} = await site();
  const text = value => [value.length, ...Buffer.from(value)];
  const message = (field, bytes) => [field << 3 | 2, bytes.length, ...bytes];
  const strings = ['', 'objects', 'count', 'f', 'object', '100', '20', '3'].flatMap(value => [6 << 3 | 2, ...text(value)]);
  const samples = [5, 6, 7].flatMap(value => message(2, [1 << 3, 1, 2 << 3, 1, ...message(3, [1 << 3, 4, 2 << 3, value])]));
  const code = [...message(4, [1 << 3, 1, ...message(4, [1 << 3, 1])]), ...message(5, [1 << 3, 1, 2 << 3, 3])];
  const page = await visit(t, address(await kept('labels.pb', Buffer.from([...message(1, [1 << 3, 1, 2 << 3, 2]), ...samples, ...code, ...strings]))));
  await page.shows('[aria-label=object] option', /^Any object\n3\n20\n100$/);

  await page.goto(address((await waits()).id));
  await page.shows('[aria-label=Metric] option', /wait/);
  assert.equal(await page.$('[aria-label=cause]'), null);
  await page.choose('Metric', 'wait');
  await page.shows('[aria-label=cause] option', /lock/);
});
