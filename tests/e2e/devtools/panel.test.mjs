// The real Performance panel and the real scripted clients, on a live native program.
import assert from 'node:assert/strict';
import test from 'node:test';
import {drive} from '../support/checks/panel.mjs';
import {frontendUrl, launch} from '../support/frontend.mjs';
import {assertNear, check, lacks, measuredAgain, screenshotPath, serve, sumOf} from '../support/harness.mjs';
import {assertKnownSplit, knownSplit} from '../support/native.mjs';

const selfTimesIn = thread => name => thread.topSelf.find(row => row.name === name).selfMs;

/** Presses Record and Stop in a browser that stays open until the test ends. */
async function recordIn(t, url, seconds, name) {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const drawn = await drive(page, {url, seconds, top: 100, screenshot: screenshotPath(name)});
  assert.ok(drawn.ok, JSON.stringify(drawn));
  return drawn;
}

test('Record and Stop draw known_split, from each entry page and client', async t => {
  if (lacks(t, 'chromium')) return;
  const server = await serve(t, '--rate', 2000, '--', 'nice', ...knownSplit(600), '--depth', 8);

  await t.test('the Performance panel', {timeout: 120_000}, t => measuredAgain(t, async t => {
    const drawn = await recordIn(t, frontendUrl('inspector.html', server.page), 3, 'known_split');
    const named = name => drawn.threads.find(thread => thread.name.endsWith(`known_split: ${name}`));
    for (const name of ['chain', 'inline', 'recurse', 'qsort', 'sleeper (waiting)']) assert.ok(named(name)?.sampledEntries, name);
    assertKnownSplit(t, selfTimesIn(named('split')));
  }));

  await t.test('the page for Node.js, which uses Profiler', async t => {
    const drawn = await recordIn(t, frontendUrl('js_app.html?v8only=true', server.page), 4, 'known_split_profiler');
    const get = async route => (await fetch(`http://127.0.0.1:${server.port}/api/recordings${route}`)).json();
    const result = await get(`/${(await get('')).recordings[0].id}/report`);
    for (const name of ['hot_60', 'warm_30', 'cool_10']) {
      const expected = sumOf(result, name) / 1000;
      assertNear(selfTimesIn(drawn.threads[0])(name), expected, 0.2 + 0.02 * expected, `the self time of ${name}`);
    }
  });

  await t.test('puppeteer, Playwright and chrome-remote-interface', t => check(t, 'clients.mjs', server.port));
});
