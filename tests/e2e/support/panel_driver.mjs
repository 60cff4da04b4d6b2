// Takes a new user's route through DevTools: a fresh browser profile, chrome://inspect, and the mouse.
// The functions marked "in the front end" use its internals, and were written against Chromium 156.
/* global document */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {launch} from './frontend.mjs';
import {screenshotPath, until} from './harness.mjs';

/** In the front end: the text of each visible element that matches, also inside shadow trees. */
function textsOf(selector) {
  const text = node => node.nodeType === node.TEXT_NODE ? node.data : node.localName === 'style' ? '' :
    [...node.shadowRoot?.childNodes ?? [], ...node.childNodes].map(text).join('');
  const all = root => [...root.querySelectorAll('*')].flatMap(element => [
    ...element.matches(selector) && element.checkVisibility() ? [text(element)] : [],
    ...element.shadowRoot ? all(element.shadowRoot) : []]);
  return all(document);
}

/** In the front end: leaves the Performance panel in `globalThis.panel`, once it is showing. */
async function findPanel() {
  const UI = await import('./ui/legacy/legacy.js');
  if (UI.InspectorView.InspectorView.instance().tabbedPane.selectedTabId !== 'timeline') return false;
  globalThis.panel = await UI.ViewManager.ViewManager.instance().view('timeline').widget();
  globalThis.panel.addEventListener('RecordingCompleted', () => { globalThis.isCompleted = true; });
  return true;
}

/** In the front end: the chart's tracks from the top down, each with its bars. */
function drawnTracks() {
  const view = globalThis.panel.getFlameChart();
  const chart = view.getMainFlameChart();
  const provider = view.getMainDataProvider();
  const {groups, entryLevels, entryStartTimes, entryTotalTimes} = provider.timelineData();
  const {width, height} = chart.canvas.getBoundingClientRect();
  const x = time => Math.max(0, Math.min(width, chart.chartViewport.timeToPosition(time)));
  return groups.map((group, g) => ({
    name: group.name,
    isOpen: Boolean(group.expanded),
    isSelected: g === chart.selectedGroupIndex,
    bars: [...entryLevels].flatMap((level, i) => {
      if (level < group.startLevel || level >= groups[g + 1]?.startLevel) return [];
      const event = provider.eventByIndex(i);
      const top = chart.levelToOffset(level) - chart.chartViewport.scrollOffset();
      const pixels = x(entryStartTimes[i] + entryTotalTimes[i]) - x(entryStartTimes[i]);
      return [{name: event.callFrame?.functionName ?? event.name, ms: entryTotalTimes[i],
        isReadable: Boolean(group.expanded) && top >= 0 && top + 10 <= height && pixels >= 30}];
    }),
  }));
}

/** In the front end: scrolls to the name of a track, and gives its place in the window. */
function placeOfTrack(ending) {
  const view = globalThis.panel.getFlameChart();
  const chart = view.getMainFlameChart();
  const index = view.getMainDataProvider().timelineData().groups.findIndex(group => group.name.endsWith(ending));
  if (index < 0) throw new Error(`no track ends with ${ending}`);
  chart.chartViewport.setScrollOffset(chart.groupOffsets[index] - 40, 120);
  const {left, top} = chart.canvas.getBoundingClientRect();
  return [left + 80, top + chart.groupOffsets[index] - chart.chartViewport.scrollOffset() + 8];
}

/** In the front end: picks an entry of the CPU throttling menu, which is the browser's own and cannot be clicked. */
async function setThrottling(rate) {
  const SDK = await import('./core/sdk/sdk.js');
  SDK.CPUThrottlingManager.CPUThrottlingManager.instance().setCPUThrottlingRate(rate);
}

/** In the front end: all rows of the Bottom-up tab, also those that are scrolled out of view. */
function bottomUpRows() {
  const tree = globalThis.panel.getFlameChart().detailsView.tabbedPane.visibleView;
  tree.refreshTree();
  return tree.dataGrid.rootNode().children.map(({profileNode: {event, selfTime, totalTime}}) =>
    ({name: event.callFrame?.functionName ?? event.name, selfMs: selfTime, totalMs: totalTime}));
}

/** In the front end: follows the link of a function on the selected track. */
async function revealSource(name) {
  const Common = await import('./core/common/common.js');
  const Workspace = await import('./models/workspace/workspace.js');
  const view = globalThis.panel.getFlameChart();
  const provider = view.getMainDataProvider();
  const {url, lineNumber} = provider.groupTreeEvents(provider.timelineData().groups[view.getMainFlameChart().selectedGroupIndex])
      .find(event => event.callFrame?.functionName === name).callFrame;
  const source = Workspace.Workspace.WorkspaceImpl.instance().uiSourceCodeForURL(url);
  if (source) await Common.Revealer.reveal(source.uiLocation(lineNumber, 0));
  return Boolean(source);
}

/** A DevTools window. */
export class DevTools {
  constructor(page) { this.page = page; }

  /** Clicks the "inspect" link of a server's first target. The browser is closed with the test. */
  static async inspect(t, port) {
    const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'stackwire-browser-'));
    fs.mkdirSync(path.join(profile, 'Default'));
    // This is what "Configure..." stores. It replaces the default ports.
    fs.writeFileSync(path.join(profile, 'Default', 'Preferences'),
        JSON.stringify({devtools: {tcp_discovery_config: [`127.0.0.1:${port}`], discover_usb_devices: false}}));
    const browser = await launch([`--user-data-dir=${profile}`]);
    t.after(async () => {
      await browser.close();
      fs.rmSync(profile, {recursive: true, force: true, maxRetries: 5});
    });
    const list = await browser.newPage();
    await list.goto('chrome://inspect');
    const link = await list.waitForFunction(() => [...document.querySelectorAll('#devices-list .action')]
        .find(action => action.textContent === 'inspect'), {polling: 100, timeout: 45_000});
    await link.evaluate(element => element.click());
    const page = await (await browser.waitForTarget(target => target.url().startsWith('devtools://'), {timeout: 45_000})).asPage();
    await list.close();
    page.setDefaultTimeout(45_000);
    await page.setViewport({width: 1300, height: 800});
    return new DevTools(page);
  }

  click(selector) { return this.page.locator(`>>> ${selector}`).click(); }
  texts(selector) { return this.page.evaluate(textsOf, selector); }
  screenshot(name) { return this.page.screenshot({path: screenshotPath(name)}); }
  waitFor(test, ...args) { return this.page.waitForFunction(test, {polling: 50}, ...args); }

  /** Waits until the visible elements that match have this text, and resolves to all of their text. */
  shows(selector, pattern) {
    let text;
    return until(() => `${pattern} in ${selector}: ${text}`, async () => {
      text = (await this.texts(selector)).join('\n');
      return pattern.test(text) && text;
    }, 45);
  }

  /** Clicks a tab until it is selected. The list of shortcuts that opens with the first chart swallows a click. */
  openTab(id) {
    return until(`the tab ${id}`, async () => {
      await this.click(`#tab-${id}`);
      return (await this.texts(`#tab-${id}.selected`)).length > 0;
    }, 45);
  }

  async openPerformance() {
    await this.openTab('timeline');
    await this.waitFor(findPanel);
  }

  /** Presses a button that starts a recording, and resolves to whether it has started. */
  async start(button = 'Record') {
    await this.page.evaluate(() => { globalThis.isCompleted = false; });
    await until('a reaction to the button', async () => {
      await this.click(`devtools-button[aria-label="${button}"]`);
      return this.page.waitForFunction(() => globalThis.panel.state !== 'Idle', {polling: 50, timeout: 2000}).catch(() => false);
    }, 45);
    await this.waitFor(() => /^Recording/.test(globalThis.panel.state));
    return this.page.evaluate(() => globalThis.panel.state === 'Recording');
  }

  /** Presses Stop, or Close after a failure, and waits for the panel to be ready again. */
  async stop() {
    await this.click('.stop-button > devtools-button:last-child');
    await this.waitFor(() => globalThis.panel.state === 'Idle' && !globalThis.panel.statusDialog);
  }

  /** Waits for the chart of the recording that was started last. */
  async tracks() {
    await this.waitFor(() => globalThis.isCompleted && !globalThis.panel.statusDialog &&
        !globalThis.panel.getFlameChart().getMainFlameChart().chartViewport.cancelWindowTimesAnimation);
    return this.page.evaluate(drawnTracks);
  }

  throttle(rate) { return this.page.evaluate(setThrottling, rate); }

  /** Clicks the name of a track until that is selected. */
  select(ending) {
    return until(`the selection of ${ending}`, async () => {
      const selected = await this.page.evaluate(() => {
        const chart = globalThis.panel.getFlameChart().getMainFlameChart();
        return chart.timelineData().groups[chart.selectedGroupIndex]?.name;
      });
      if (selected?.endsWith(ending)) return true;
      await this.page.mouse.click(...await this.page.evaluate(placeOfTrack, ending));
      return false;
    }, 45);
  }

  async bottomUp() {
    await this.openTab('bottom-up');
    return this.page.evaluate(bottomUpRows);
  }

  /** Opens a function of the selected track in Sources: the file's text, and the sum of its gutter. */
  async source(name) {
    await until(`the source of ${name}`, () => this.page.evaluate(revealSource, name));
    const text = await this.shows('.cm-line', new RegExp(name));
    const times = await this.shows('.cm-performanceGutter .cm-gutterElement', /\d/);
    return {text, gutterMs: [...times.matchAll(/([\d.]+)\s*ms/g)].map(([, ms]) => Number(ms))};
  }
}
