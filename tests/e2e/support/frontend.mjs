// Starts Chromium, and opens its bundled DevTools frontend. The functions marked "in the frontend" use
// its internals, and were written against Chromium 156.
/* global document, location, requestAnimationFrame */
import fs from 'node:fs';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import puppeteer from 'puppeteer-core';

function findChromium() {
  for (const name of ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable']) {
    for (const dir of (process.env.PATH ?? '').split(path.delimiter)) {
      if (fs.existsSync(path.join(dir, name))) return path.join(dir, name);
    }
  }
  throw new Error('no Chromium on PATH; install it, or set CHROMIUM');
}

/** Starts a headless Chromium with a temporary profile that close() removes. */
export function launch(args = []) {
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM || findChromium(),
    headless: true,
    defaultViewport: {width: 1500, height: 1100},
    protocolTimeout: 600_000,  // A big trace blocks the frontend's main thread for a long time.
    args: [
      '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
      '--disable-component-update', '--disable-sync', '--lang=en-US',
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []), ...args,
    ],
  });
}

/** The address of the bundled frontend, connected to the websocket `ws` if there is one. */
export function frontendUrl(entry, ws, panel = 'timeline') {
  const url = new URL(entry, 'devtools://devtools/bundled/');
  url.searchParams.set('panel', panel);
  // Chromium filters this query and wants the address unescaped.
  return ws ? `${url}&${ws.replace('://', '=')}` : `${url}`;
}

/** In the frontend, before it starts: turns off the first-run popups, and keeps the ids of unanswered requests. */
function prepare() {
  localStorage.setItem('hide-shortcuts-dialog-for-test', 'true');
  localStorage.setItem('disable-auto-show-rpp-sidebar-for-test', 'true');
  const {send} = WebSocket.prototype;
  WebSocket.prototype.send = function(text) {
    if (!globalThis.unanswered) {
      globalThis.unanswered = new Set();
      this.addEventListener('message', ({data}) => globalThis.unanswered.delete(Number(/^\{"id":(\d+)/.exec(data)?.[1])));
    }
    globalThis.unanswered.add(JSON.parse(text).id);
    send.call(this, text);
  };
}

/** In the frontend: closes the screencast, which takes most of inspector.html's window, and shows a panel. */
async function showPanel(panel) {
  if (location.pathname.endsWith('/inspector.html')) {
    const {ScreencastApp} = await import('./panels/screencast/screencast.js');
    const {toggleButton} = ScreencastApp.ScreencastApp.instance();
    if (toggleButton.isToggled()) toggleButton.element.click();
  }
  const UI = await import('./ui/legacy/legacy.js');
  await UI.ViewManager.ViewManager.instance().showView(panel);
}

/** A tab with the frontend. Each wait fails after `timeout` seconds or when the tab crashes, even if the page no longer answers. */
export class Frontend {
  #errors = new Set();
  #crashed;

  constructor(page, timeout = 60) {
    Object.assign(this, {page, timeout});
    page.on('console', message => message.type() === 'error' && this.#errors.add(message.text()));
    page.on('pageerror', error => this.#errors.add(`Uncaught ${error.message}`));
    this.#crashed = new Promise((_, reject) => page.once('error', reject));
    this.#crashed.catch(() => {});
  }

  within(what, promise, seconds = this.timeout) {
    return Promise.race([promise, this.#crashed,
      sleep(seconds * 1000, null, {ref: false}).then(() => { throw new Error(`timed out: ${what}`); })]);
  }

  waitFor(what, test, ...args) { return this.within(what, this.page.waitForFunction(test, {polling: 20, timeout: 0}, ...args)); }

  /** Opens an address from `frontendUrl`, and shows its panel. */
  async open(url) {
    await this.page.evaluateOnNewDocument(prepare);
    await this.within('loading the frontend', this.page.goto(url, {timeout: 0}));
    await this.waitFor('the start of the frontend', () => document.querySelector('.root-view'));
    await this.within('opening the panel', this.page.evaluate(showPanel, new URL(url).searchParams.get('panel')));
  }

  /** Waits for the replies to the frontend's opening requests, which arrive before a person could press a button. */
  connected() { return this.waitFor('the replies to the opening requests', () => globalThis.unanswered?.size === 0); }

  painted() { return this.within('a paint', this.page.evaluate(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))))); }

  /** Resolves to the path, or to null if the tab does not answer. */
  screenshot(file) { return this.within('a screenshot', this.page.screenshot({path: file}), 20).then(() => file, () => null); }

  /** The frontend logs each "method not found" reply as an error, so those are listed apart from real errors. */
  errors() {
    const methodIn = text => /^Request (\S+) failed\..*-32601/.exec(text)?.[1];
    const all = [...this.#errors];
    return {methodsNotFound: [...new Set(all.map(methodIn).filter(Boolean))].sort(), consoleErrors: all.filter(text => !methodIn(text))};
  }
}
