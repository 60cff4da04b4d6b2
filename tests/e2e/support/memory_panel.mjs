// Drives "Allocation sampling" in the real Memory panel with the mouse. The functions marked "in the
// frontend" use its internals, and were written against Chromium 156.
/* global probe */
import {Frontend, frontendUrl, launch} from './frontend.mjs';
import {screenshotPath} from './harness.mjs';

/** In the frontend: leaves handles to the panel in `globalThis.probe`. */
async function attach() {
  const UI = await import('./ui/legacy/legacy.js');
  const SDK = await import('./core/sdk/sdk.js');
  const Profiler = await import('./panels/profiler/profiler.js');
  const panel = await UI.ViewManager.ViewManager.instance().view('heap-profiler').widget();
  globalThis.probe = {
    panel,
    isSampling: () => Boolean(Profiler.HeapProfileView.SamplingHeapProfileType.instance.profileBeingRecorded()),
    usedBytes: () => [...SDK.IsolateManager.IsolateManager.instance().isolates()][0]?.usedHeapSize(),
    launcher: selector => [...panel.launcherView.contentElement.querySelectorAll(selector)],
  };
}

/** In the frontend: the rows of "Heavy (bottom up)", largest first, with the exact numbers behind their cells. */
function readGrid() {
  return [...probe.panel.visibleView.profileDataGridTree.children].sort((a, b) => b.self - a.self)
      .map(({functionName, self, profileNode}) => ({name: functionName, selfBytes: self, url: profileNode.callFrame.url}));
}

/** Presses Start and Stop for a target. Resolves to the grid's `rows`, and to the `usedBytes` shown for the instance. */
export async function sampleAllocations(t, websocket, screenshotName) {
  const browser = await launch();
  t.after(() => browser.close());
  const frontend = new Frontend(await browser.newPage());
  const press = async (what, find, ...args) => (await frontend.waitFor(what, find, ...args)).asElement().click();
  const enabledButton = label => probe.launcher('devtools-button').find(button => button.textContent.trim() === label && !button.disabled);
  try {
    await frontend.open(frontendUrl('inspector.html', websocket, 'heap-profiler'));
    await frontend.within('finding the panel', frontend.page.evaluate(attach));
    await frontend.connected();
    await press('"Allocation sampling"', () => probe.launcher('#profile-type-SamplingHeap')[0]);
    await press('an enabled Start button', enabledButton, 'Start');
    await frontend.waitFor('the start of sampling', () => probe.isSampling());
    // The panel asks for the size every two seconds.
    const usedBytes = await (await frontend.waitFor('the size of the instance', () => probe.usedBytes())).jsonValue();
    await press('an enabled Stop button', enabledButton, 'Stop');
    await frontend.waitFor('the grid', () => !probe.isSampling() && probe.panel.visibleView?.profileDataGridTree);
    await frontend.painted();
    return {usedBytes, rows: await frontend.within('reading the grid', frontend.page.evaluate(readGrid))};
  } finally {
    await frontend.screenshot(screenshotPath(screenshotName));
  }
}
