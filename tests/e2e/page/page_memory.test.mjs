// The page on a recording of sampled allocations. Its numbers must be those of `report --json` under the same filters.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {serveApi} from '../support/api_client.mjs';
import {report, root, scratch, stackwire, succeed, until} from '../support/harness.mjs';
import {inBothBrowsers, pageTest, shared, visit} from '../support/page_driver.mjs';

const site = shared(async file => {
  const folder = scratch(file);
  const [script, trace] = ['known_heap.py', 'heap.json'].map(name => path.join(folder, name));
  fs.copyFileSync(path.join(root, 'tests/workloads/known_heap.py'), script);
  succeed(stackwire, ['record', '--memory', '-o', trace, '--', 'python3', script, 6]);
  const server = await serveApi(file, ['--source-root', folder, trace]);
  const {id, length_us} = await server.ask('POST', 'targets/default/snapshot');
  return {script, trace, id, length: Math.floor(length_us / 1000), url: `${server.url}#recording=${id}`};
});

/** A pattern for an amount of bytes, as the page formats it. */
function spelled(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return power ? `${(bytes / 1024 ** power).toLocaleString('en-US', {minimumFractionDigits: 1, maximumFractionDigits: 1})} ${' KMG'[power]}iB` : `${bytes} B`;
}

inBothBrowsers('a range on the live heap shows what grew, down to its line', async (t, open) => {
  const {url, trace, length} = await site();
  const page = await open(url);
  const peak = report(trace, '--metric', 'peak_space').metric.total;
  await page.shows('.strip.counter .label', new RegExp(`^resident memory.*^live heap${spelled(peak)}$`, 'ms'));
  await page.shows('.strip.process .name', /python3 .*known_heap\.py/);
  if (page.byKeyboard) await page.use('.strip.memory button');
  await page.chooseRange(Math.round(.05 * length), Math.round(.9 * length), length, '.strip.memory .lane');
  await until('the range', () => page.place().get('to_us'));
  const range = ['from', 'to'].flatMap(edge => [`--${edge}`, `${page.place().get(`${edge}_us`)}us`]);
  const grown = report(trace, '--metric', 'inuse_space', '--own', ...range);
  await page.shows('.totals', new RegExp(`^${spelled(grown.metric.total)} inuse_space$`));
  await page.shows('.range-summary', /not freed by its end/);

  await page.press('Own code');
  const {self} = grown.functions.find(({name}) => name === 'leak_records');
  await page.shows('.functions tbody tr', new RegExp(`^leak_recordsknown_heap\\.py:\\d+${spelled(self)}`, 'm'));
  await page.use('.functions tbody button::-p-text(leak_records)');
  await page.shows('.hottest', /MiB.*record = Record\(\)/);
  await page.picture('heap-range');
});

pageTest('the peak of two ranges is compared, and an exported file says that it cannot filter it', async t => {
  const {url, trace, id, length} = await site();
  const half = 500 * length;
  const page = await visit(t, `${url}&metric=peak_space&from_us=${half}&before=${id}&before_to_us=${half}`);
  const [before, after] = ['--to', '--from'].map(edge => spelled(report(trace, '--metric', 'peak_space', edge, `${half}us`).metric.total));
  await page.shows('.totals', new RegExp(`^${before} → ${after} peak_space`));
  await page.picture('heap-compared');

  const exported = path.join(scratch(t), 'peak.html');
  succeed(stackwire, ['convert', trace, '--metric', 'peak_space', '-o', exported]);
  await page.goto(`file://${exported}#to_us=1000`);
  await page.shows('.totals', new RegExp(`^${spelled(report(trace, '--metric', 'peak_space').metric.total)} peak_space$`));
  await page.shows('.range-controls', /cannot filter its metric by range/);
  await page.picture('heap-exported');
});

pageTest('the text of a file that has changed since the recording is not shown', async t => {
  const {url, script} = await site();
  fs.writeFileSync(script, `# A new first line.\n${fs.readFileSync(script)}`);
  const page = await visit(t, `${url}&metric=inuse_space&own=1&tab=lines`);
  await page.shows('.lines code', /^The file has changed since the recording/);
  await page.use('.lines tbody button::-p-text(leak_records)');
  await page.shows('.source .warning', /known_heap\.py has changed since the recording/);
  assert.doesNotMatch((await page.texts('.source .code')).join(''), /record/);
  await page.picture('changed-source');
});
