// The real Performance panel and the real scripted clients, on a live native program.
import assert from 'node:assert/strict';
import test from 'node:test';
import {drive, frontendUrl, launch} from './checks/panel.mjs';
import {check, lacks, screenshotPath, serve} from './harness.mjs';
import {assertKnownSplit, knownSplit} from './native.mjs';

const selfTimesIn = thread => name => thread.topSelf.find(row => row.name === name).selfMs;

/** Presses Record and Stop in a browser that stays open until the test ends. */
async function recordIn(t, url, seconds, name) {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const drawn = await drive(page, {url, seconds, screenshot: screenshotPath(name)});
  assert.ok(drawn.ok, JSON.stringify(drawn));
  return {page, drawn};
}

/** In the frontend: the length of all the bars of each function. */
function barWidths() {
  const provider = globalThis.probe.panel.getFlameChart().getMainDataProvider();
  const widths = {};
  provider.timelineData().entryTotalTimes.forEach((width, i) => {
    const name = provider.eventByIndex(i)?.callFrame?.functionName;
    if (name) widths[name] = (widths[name] ?? 0) + width;
  });
  return widths;
}

/** In the frontend: follows a frame's link, and gives the source and the times beside its lines. */
async function openSource(name) {
  const {probe, document} = globalThis;
  const Common = await import('./core/common/common.js');
  const Workspace = await import('./models/workspace/workspace.js');
  const provider = probe.panel.getFlameChart().getMainDataProvider();
  const {url, lineNumber} = provider.timelineData().entryLevels
      .map((_, i) => provider.eventByIndex(i)?.callFrame).find(frame => frame?.functionName === name);
  const source = Workspace.Workspace.WorkspaceImpl.instance().uiSourceCodeForURL(url);
  await Common.Revealer.reveal(source.uiLocation(lineNumber, 0));
  const all = (root, selector) => [...root.querySelectorAll('*')].flatMap(element => [
    ...element.matches(selector) ? [element.textContent] : [], ...element.shadowRoot ? all(element.shadowRoot, selector) : []]);
  while (all(document, '.cm-performanceGutter').join('') === '') await new Promise(done => setTimeout(done, 50));
  return {lines: all(document, '.cm-line'), times: all(document, '.cm-performanceGutter .cm-gutterElement')};
}

test('pitfall 28: Record and Stop draw known_split, from each entry page and client', async t => {
  if (lacks(t, 'chromium')) return;
  const server = await serve(t, '--rate', 2000, '--', 'nice', ...knownSplit(600), '--depth', 8);

  await t.test('the Performance panel, which opens a frame\'s source with line times', {timeout: 120_000}, async t => {
    const {page, drawn} = await recordIn(t, frontendUrl('inspector.html', server.page), 3, 'known_split');
    const named = name => drawn.threads.find(thread => thread.name.endsWith(`known_split: ${name}`));
    for (const name of ['chain', 'inline', 'recurse', 'qsort']) assert.ok(named(name)?.sampledEntries, name);
    assertKnownSplit(t, selfTimesIn(named('split')));
    assert.ok(drawn.customTracks.some(({group, name}) => group?.startsWith('Waiting') && name.endsWith('sleeper')));

    const {lines, times} = await page.evaluate(openSource, 'hot_60');
    await page.screenshot({path: screenshotPath('source')});
    assert.ok(lines.some(line => line.includes('uint64_t hot_60')));
    assert.ok(times.some(time => /^[\d.]+\s*ms$/.test(time)), `${times}`);
  });

  await t.test('the page for Node.js, which uses Profiler', async t => {
    const {page} = await recordIn(t, frontendUrl('js_app.html?v8only=true', server.page), 4, 'known_split_profiler');
    // This page's Bottom-up is wrong for any cpuprofile, and can lack a row: see docs/protocol.md.
    const widths = await page.evaluate(barWidths);
    assertKnownSplit(t, name => widths[name]);
  });

  await t.test('puppeteer, Playwright and chrome-remote-interface', t => check(t, 'clients.mjs', server.port));
});
