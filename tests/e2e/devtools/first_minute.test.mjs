// What a new user sees in DevTools: chrome://inspect, "inspect", Performance, Record and Stop.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {frontendUrl} from '../support/frontend.mjs';
import {assertNear, lacks, report, root, scratch, serve, start, sumOf, until, workload} from '../support/harness.mjs';
import {DevTools} from '../support/panel_driver.mjs';
import {recordFor} from '../support/waiting.mjs';

const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const msOf = (rows, name, column) => sum(rows.filter(row => row.name === name).map(row => row[column]));
const api = (server, route) => fetch(`http://127.0.0.1:${server.port}/api/${route}`);

/** Saves the recording that the server kept last, and resolves to its file. */
async function lastRecording(t, server) {
  const [{id}] = (await (await api(server, 'recordings')).json()).recordings;
  const file = path.join(scratch(t), 'trace.json');
  fs.writeFileSync(file, await (await api(server, `recordings/${id}/download`)).text());
  return file;
}

async function record(devtools, seconds) {
  assert.ok(await devtools.start());
  await recordFor(seconds * 1000);
  await devtools.stop();
  return devtools.tracks();
}

/** Asserts that the first track is the only open one, is selected, and has bars that can be read. */
function assertOpensOnCode([first, ...others]) {
  assert.ok(first.isOpen && first.isSelected && !others.some(track => track.isOpen), first.name);
  assert.ok(first.bars.some(bar => bar.isReadable), first.name);
}

test('the first minute with two native programs', {timeout: 600_000}, async t => {
  if (lacks(t, 'chromium')) return;
  const shop = start(t, workload('waits'), [100_000]);
  const server = await serve(t, '--pid', shop.pid, '--', workload('requests'));
  const [, firstPid] = await server.printed(/started as (\d+)/);
  const devtools = await DevTools.inspect(t, server.port);

  await t.test('the window has no screencast, says what to press, and shows the Performance tab', async () => {
    await devtools.shows('.webkit-html-text-node', /attached to All sources[^]*Click Performance[^]*Press Record/);
    await devtools.screenshot('first-window');
    assert.deepEqual(await devtools.texts('.screencast'), []);
    assert.deepEqual(await devtools.texts('#tab-timeline'), ['Performance']);
  });

  await devtools.openPerformance();
  const tracks = await record(devtools, 2);
  await devtools.screenshot('after-stop');
  const file = await lastRecording(t, server);
  const {threads} = report(file);

  await t.test('the busiest thread is open, and Bottom-up has all of its self times', async () => {
    const [busiest] = threads.filter(thread => thread.samples > 0).sort((a, b) => b.busy_us - a.busy_us);
    assertOpensOnCode(tracks);
    assert.ok(tracks[0].name.includes(`${busiest.process_title}: ${busiest.name}`), tracks[0].name);
    const rows = (await devtools.bottomUp()).filter(row => row.name !== '(preempted)');
    assertNear(sum(rows.map(row => row.selfMs)), busiest.busy_us / 1000, 0.02 * busiest.busy_us / 1000, 'the sum of self times');
  });

  const solver = tracks.find(track => track.bars.some(bar => bar.name === 'solve'));
  await t.test('preemptions are leaves that cut no stack and take no self time', async () => {
    const count = name => solver.bars.filter(bar => bar.name === name).length;
    assert.ok(count('(preempted)') >= 10 && count('main') <= 1 + count('(preempted)') / 10,
        `${count('main')} bars of main, ${count('(preempted)')} preemptions`);
    await devtools.select(solver.name);
    const expected = sumOf(report(file), 'solve') / 1000;
    assertNear(msOf(await devtools.bottomUp(), 'solve', 'selfMs'), expected, 0.02 * expected, 'the self time of solve');
  });

  await t.test('the Memory checkbox draws the leak', async () => {
    await devtools.click('input[jslog*="timeline-show-memory"]');
    const [, ...ends] = /JS heap\s*\[([\d.]+)\s*MB\D+([\d.]+)\s*MB/.exec(await devtools.shows('.timeline-memory-toolbar', /JS heap\s*\[/));
    await devtools.screenshot('memory');
    const readings = JSON.parse(fs.readFileSync(file)).traceEvents
        .filter(event => event.name === 'resident memory' && event.pid === Number(firstPid)).map(event => event.args.bytes / 1e6);
    assertNear(Number(ends[0]), Math.min(...readings), 0.6, 'the least memory');
    assertNear(Number(ends[1]), Math.max(...readings), 0.6, 'the most memory');
    assert.ok(Number(ends[1]) > Number(ends[0]));
    await devtools.click('input[jslog*="timeline-show-memory"]');
  });

  await t.test('each thread\'s waits lie below the CPU tracks, and add up as in the report', async () => {
    const isWaiting = track => track.name.endsWith('(waiting)');
    const hasCode = track => track.bars.some(bar => bar.name !== 'UpdateCounters');
    assert.ok(tracks.findIndex(isWaiting) > tracks.findLastIndex(track => !isWaiting(track) && hasCode(track)));
    for (const [thread, place] of [['cashier', 'take_a_break'], ['clerk', 'await_receipt'], ['customer', 'queue_at_till']]) {
      const waited = report(file, '--metric', 'wait', '--thread', thread);
      await devtools.select(`waits: ${thread} (waiting)`);
      const rows = await devtools.bottomUp();
      assertNear(sum(rows.map(row => row.selfMs)), sum(waited.waits.map(row => row.wait_us)) / 1000, 0.1, `the waits of ${thread}`);
      const {bars} = tracks.find(track => track.name === `waits: ${thread} (waiting)`);
      assertNear(msOf(bars, place, 'ms'), sumOf(waited, place, 'total_us') / 1000, 0.1, place);
      assert.ok(rows.every(row => row.selfMs < 0.001 || /^\((waiting: .+|preempted)\)$/.test(row.name)), JSON.stringify(rows));
      const lock = waited.waits.find(row => row.cause === 'lock' && row.ended_by?.function === 'count_coins');
      assert.equal(Boolean(lock), thread === 'customer');
      if (lock) assertNear(msOf(rows, '(waiting: lock till, held by cashier in count_coins)', 'selfMs'), lock.wait_us / 1000, 0.1, 'the lock');
    }
    await devtools.screenshot('waits');
    assert.match((await devtools.source('queue_at_till')).text, /till\.lock\(\)/);
  });

  await t.test('line times add up to self times, on short threads and on a preempted one', async () => {
    await devtools.openPerformance();
    await devtools.select(solver.name);
    const {gutterMs} = await devtools.source('solve');
    await devtools.screenshot('line-times');
    const result = report(file);
    const expected = (sumOf(result, 'solve') + sumOf(result, 'handle_request')) / 1000;
    assert.ok(sumOf(result, 'handle_request') > 0.03 * sumOf(result, 'solve'));
    assertNear(sum(gutterMs), expected, 0.015 * expected, `the sum of ${gutterMs}`);
    await devtools.openPerformance();
  });

  await t.test('CPU throttling is refused', async () => {
    await devtools.throttle(4);
    assert.equal(await devtools.start(), false);
    await devtools.shows('.timeline-status-dialog', /cannot slow a program down/);
    await devtools.stop();
    await devtools.throttle(1);
  });

  await t.test('"Record and reload" restarts the command, and records its start-up', async () => {
    const descriptors = fs.readdirSync(`/proc/${firstPid}/fd`);
    assert.ok(await devtools.start('Record and reload'));
    const [, secondPid] = await server.printed(/started as \d+\n[^]*started as (\d+)/);
    await devtools.stop();
    assert.ok((await devtools.tracks()).some(track => track.bars.some(bar => bar.name === 'load_settings')));
    assert.throws(() => process.kill(Number(firstPid), 0), {code: 'ESRCH'});
    assert.deepEqual(fs.readdirSync(`/proc/${secondPid}/fd`), descriptors);
    process.kill(shop.pid, 0);
  });

  await t.test('a request for a heap snapshot gets an explanation', async () => {
    await devtools.openTab('heap-profiler');
    await devtools.click('devtools-button[aria-label="Take heap snapshot"]');
    await devtools.shows('.data-grid-data-grid-node', /stackwire cannot take heap snapshots/);
  });
});

test('the Console greets, shows the warnings, and says why a reload is refused', {timeout: 600_000}, async t => {
  if (lacks(t, 'chromium', 'python3')) return;
  const python = start(t, 'python3', [path.join(root, 'tests/workloads/layers.py'), 600]);
  await python.printed(/ready/);
  const server = await serve(t, '--max-entries', 300, '--pid', python.pid);
  const devtools = await DevTools.inspect(t, server.port);
  const greeting = /attached to \S*python\S* \S*layers\.py 600[^]*press Record/;
  await devtools.openTab('console');
  await devtools.shows('.console-message-text', greeting);
  await devtools.openPerformance();

  assert.equal(await devtools.start('Record and reload'), false);
  await devtools.shows('.timeline-status-dialog', /can only restart a program that it has started/);
  await devtools.stop();

  const tracks = await record(devtools, 1.5);
  assertOpensOnCode(tracks);
  assert.ok(tracks[0].bars.some(bar => bar.isReadable && /\brun$/.test(bar.name)));
  await devtools.openTab('console');
  assert.match(await devtools.shows('.console-message-text', /Downsampled from \d+ samples/), greeting);
  await devtools.screenshot('console');

  await t.test('a front end that asks for a screencast gets the hint', async () => {
    const page = await devtools.page.browser().newPage();
    await page.goto(frontendUrl('inspector.html', server.page));
    await until('a picture in the screencast', () => page.evaluate(async () => {
      const {ScreencastApp} = await import('./panels/screencast/screencast.js');
      return ScreencastApp.ScreencastApp.instance().screencastView?.imageElement.naturalWidth === 840;
    }).catch(() => false), 90);
    await new DevTools(page).screenshot('screencast');
  });
});
