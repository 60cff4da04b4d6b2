// The hand-over and the three trace formats, in a real Perfetto UI.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {assertNear, fixture, report, scratch, screenshotPath, stackwire, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {imported, lacksPerfetto, launchConfined, open, servePerfetto} from '../support/perfetto_ui.mjs';

const DART = fixture('dart/split-usertags.json.gz');

/** The slices of the flame charts. Those of tags, waits and markers have no category, or this one. */
const FRAMES = "(select * from slice where category != 'stackwire.track')";

/** Each function's slices have the self time that the report gives it. */
async function assertSlicesAgree(ask, result) {
  const rows = await ask(`select name, sum(time) / 1000, 2 * count(*) from (
      select name, dur as time from ${FRAMES} union all
      select caller.name, -callee.dur from ${FRAMES} callee join slice caller on caller.id = callee.parent_id) group by name`);
  const drawn = new Map(rows.map(([name, ...rest]) => [name === '(anonymous)' ? '' : name, rest]));
  assert.ok(drawn.size > 0, 'there are no slices');
  for (const name of new Set([...drawn.keys(), ...result.functions.map(row => row.name)])) {
    const [self, ends] = drawn.get(name) ?? [0, 0];
    // Each end of a slice, and each row of the report, is rounded to a microsecond.
    const roundings = ends + result.functions.filter(row => row.name === name).length + 1;
    assertNear(self, sumOf(result, name), roundings / 2, `the self time of ${name}`);
  }
}

async function selfSamples(ask, table, name) {
  const [[count]] = await ask(`select count(*) from ${table} s join stack_profile_callsite c on c.id = s.callsite_id
      join stack_profile_frame f on f.id = c.frame_id where f.name = '${name}'`);
  return count;
}

/** Runs in the UI. A canvas has no text to select, so this notes what is written on it. */
function noteLabels() {
  const {prototype} = globalThis.CanvasRenderingContext2D;
  const {fillText} = prototype;
  globalThis.labels = new Set();
  prototype.fillText = function(text, ...place) {
    globalThis.labels.add(text);
    fillText.call(this, text, ...place);
  };
}

test('Perfetto', async t => {
  if (lacksPerfetto(t)) return;
  const perfetto = await servePerfetto(t);
  const server = await serveApi(t, ['--perfetto-url', perfetto, DART]);
  const browser = await launchConfined(t, perfetto, server.url);
  const folder = scratch(t);
  const live = path.join(folder, 'waits.json');
  const before = Number(process.hrtime.bigint());
  succeed(stackwire, ['record', '-o', live, '--', workload('waits'), 15]);
  const converted = (file, format) => {
    const output = path.join(folder, `${path.basename(file)}.${format}`);
    succeed(stackwire, ['convert', file, '--format', format, '-o', output]);
    return output;
  };

  const {id} = await server.upload('dart.json', fs.readFileSync(DART));
  const page = await browser.newPage();
  await page.goto(`${server.url}#recording=${id}`);
  const opened = new Promise(resolve => page.once('popup', resolve));
  await page.locator('button::-p-text(Open in Perfetto)').click();
  const ui = await opened;

  await t.test('shows the flame chart of a recording that the page hands over', async () => {
    const ask = await imported(ui, 'dart.json');
    await assertSlicesAgree(ask, report(DART));
    // The drawer has a flame graph of the samples, with the same names as the chart.
    await ui.locator('button[title="Hide panel"]').click();
    await ui.waitForSelector('button[title="Show panel"]');
    await ui.evaluate(noteLabels);
    await ui.setViewport({width: 1600, height: 1000});
    // Version 47 has no startup commands, and its own group for the clock keeps the process collapsed.
    await ui.locator('.track-group-panel ::-p-text(dart)').click();
    let labels;
    await until(() => `a bar of splitRound among ${labels}`, async () =>
      (labels = await ui.evaluate(() => [...globalThis.labels])).some(label => label === 'splitRound'));
    await ui.screenshot({path: screenshotPath('perfetto')});
  });

  await t.test('has the times, samples, waits, arrows and counters of a live pftrace, on the monotonic clock', async () => {
    const ask = await open(ui, converted(live, 'pftrace'));
    const count = async rows => (await ask(`select count(*) from ${rows}`))[0][0];
    const result = report(live);
    await assertSlicesAgree(ask, result);
    assertNear(await selfSamples(ask, 'perf_sample', 'count_coins') / await count('perf_sample'),
        sumOf(result, 'count_coins', 'self') / result.metric.total, 0.01, 'the share of count_coins');
    const [[waited, waits]] = await ask(`select sum(dur) / 1000, count(*) from slice s join track t on t.id = s.track_id
        where t.name like '%: Waiting%'`);
    assertNear(waited, report(live, '--metric', 'wait').metric.total / 1000, waits, 'the waiting time');
    assert.ok(await count('flow') > 0, 'no arrow');
    assert.ok(await count("counter c join process_counter_track t on t.id = c.track_id where t.name = 'resident memory'") > 0);
    assertNear((await ask('select start_ts from trace_bounds'))[0][0], before, 5e9, 'the start');
  });

  await t.test('has the report\'s times for the format perfetto', async () => {
    await assertSlicesAgree(await open(ui, converted(live, 'perfetto')), report(live));
  });

  await t.test('gets a pftrace that is far smaller than the JSON', () => {
    assert.ok(fs.statSync(converted(DART, 'pftrace')).size < fs.statSync(converted(DART, 'perfetto')).size / 4);
  });

  // Version 47 does not read ProfileChunk events yet. checks/rules.mjs has the rules of those that do.
  await t.test('imports a DevTools trace, with its threads', async () => {
    const ask = await open(ui, converted(live, 'devtools'));
    assert.equal((await ask("select tid from thread where name like '%cashier'")).length, 1);
  });

  await t.test('keeps the outer frames of a very deep stack, and says that it is truncated', async () => {
    const file = path.join(folder, 'deep.folded');
    fs.writeFileSync(file, `main;${'recurse;'.repeat(600)}leaf 10\nmain;after 5\n`);
    const ask = await open(ui, converted(file, 'pftrace'));
    assert.deepEqual(await ask(`select name, dur / 1000, depth from ${FRAMES} where name != 'recurse' order by depth`),
        [['main', 15_000, 0], ['after', 5000, 1]]);
    assert.equal((await ask("select id from slice where name like '%outermost 250 frames%'")).length, 1);
  });
});
