// Drives the page in real Chromium and Firefox. Each state's screenshots are left in build/screenshots.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import test, {after} from 'node:test';
import puppeteer from 'puppeteer-core';
import {launch} from './frontend.mjs';
import {lacks, root, scratch, screenshotPath, until} from './harness.mjs';
import {listen} from './runtimes.mjs';

/** slow/page_firefox.test.mjs sets this, and then only the tests for Firefox run. */
const isFirefoxRun = process.env.PAGE_BROWSER === 'firefox';

export const pageTest = (name, body) => isFirefoxRun || test(name, t => lacks(t, 'chromium') ? undefined : body(t));

/** Formats microseconds as the page does. */
export const shown = us => `${(us / 1000).toLocaleString('en-US', {minimumFractionDigits: 1, maximumFractionDigits: 1})} ms`;

/** Runs in the page. A canvas has no text to select, so this notes what is written on it, and where. */
function noteLabels() {
  const {scale, fillText} = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    scale(...factors) {
      window.labels = [];
      scale.apply(this, factors);
    },
    fillText(text, x, y, width) {
      window.labels.push({text, x, y: y + this.getTransform().f});
      fillText.call(this, text, x, y, width);
    },
  });
}

const cleanUps = [];
after(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

/** Makes something once for all tests of a file. `make` gets a test context that lasts until the file's end. */
export function shared(make) {
  let made;
  return () => made ??= make({after: cleanUp => cleanUps.push(cleanUp)});
}

async function launchFirefox(file) {
  // Whatever Firefox would send elsewhere goes to a proxy that hangs up.
  const proxy = await listen(file, net.createServer(socket => socket.destroy()));
  const quiet = fs.readFileSync(path.join(root, 'tests/workloads/firefox_prefs.js'), 'utf8').matchAll(/^user_pref\((.*)\);$/gm);
  const downloads = scratch(file);
  const extraPrefsFirefox = {...Object.fromEntries([...quiet].map(([, pair]) => JSON.parse(`[${pair}]`))),
    'network.proxy.http_port': proxy, 'network.proxy.ssl_port': proxy, 'browser.download.folderList': 2, 'browser.download.dir': downloads};
  const executablePath = process.env.PATH.split(path.delimiter).map(folder => path.join(folder, 'firefox-esr')).find(fs.existsSync);
  return Object.assign(await puppeteer.launch({browser: 'firefox', executablePath, extraPrefsFirefox, timeout: 120_000}), {downloads});
}

const closedAtTheEnd = start => shared(async file => {
  const browser = await start(file);
  file.after(() => browser.close());
  return browser;
});
const BROWSERS = {chromium: closedAtTheEnd(() => launch()), firefox: closedAtTheEnd(launchFirefox)};

/**
 * A tab that fails the test if a script throws or the page's own policy blocks anything.
 * With `byKeyboard`, the methods `use`, `press`, `enter`, `openBar`, `chooseRange` and `download` leave the mouse alone.
 */
export async function visit(t, url, {byKeyboard = false, browserName = 'chromium'} = {}) {
  const browser = await BROWSERS[browserName]();
  const page = await browser.newPage();
  const faults = [];
  page.on('pageerror', error => faults.push(error.message));
  page.on('console', message => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.setViewport({width: 1366, height: 820});
  await page.evaluateOnNewDocument(noteLabels);
  await page.goto(url);
  const labels = () => page.evaluate(() => window.labels ?? []);
  const settled = () => page.waitForFunction(() => !document.querySelector('[aria-busy=true]'));
  /** The selector 'canvas' stands for the labels of the flame graph. */
  const texts = async selector => selector === 'canvas' ? (await labels()).map(({text}) => text) : page.$$eval(selector, all => all.map(element => element.textContent));
  // The page is built from the server's answers, which arrive after it has loaded.
  for (const method of ['$eval', 'click', 'focus', 'hover', 'select', 'type']) {
    const atOnce = page[method].bind(page);
    page[method] = (selector, ...args) => page.waitForSelector(selector).then(() => atOnce(selector, ...args));
  }
  return Object.assign(page, {
    byKeyboard,
    texts,
    settled,
    place: () => new URLSearchParams(new URL(page.url()).hash.slice(1)),
    async use(selector) {
      if (!byKeyboard) return page.locator(selector).click();
      await until(`${selector} to take the focus`, async () =>
        (await page.waitForSelector(selector, {visible: true})).evaluate(found => {
          const control = found.closest('button, a, summary');
          control.focus();
          return document.activeElement === control;
        }));
      await page.keyboard.press('Enter');
    },
    press: label => page.use(`button:not([hidden])::-p-text(${label})`),
    /** Focuses an input field. */
    enter: selector => byKeyboard ? page.focus(selector) : page.click(selector, {offset: {x: 40, y: 12}}),
    /** Selects a range. `from`, `to` and the recording's `length` are in milliseconds. */
    async chooseRange(from, to, length, lane) {
      if (!byKeyboard) return page.drag(from / length, to / length, lane);
      await (await page.waitForSelector('.range-controls input', {visible: true})).evaluate(field => (field.focus(), field.select()));
      await page.keyboard.type(`${from}`);
      await page.keyboard.press('Tab');
      await page.keyboard.type(`${to}\n`);
    },
    /** `arrows` lead to the bar from the one that is zoomed to. */
    async openBar(name, ...arrows) {
      if (!byKeyboard) return page.clickBar(name);
      await page.bar(name);
      await page.focus('.flame');
      for (const arrow of arrows) await page.keyboard.press(`Arrow${arrow}`);
      await page.keyboard.press('Enter');
    },
    async shows(selector, pattern) {
      let seen;
      await until(() => `${pattern} in ${selector}: ${seen}`, async () => pattern.test(seen = (await texts(selector)).join('\n')));
    },
    async choose(menu, label) {
      const selector = `select[aria-label="${menu}"]`;
      const value = await until(`${label} in the menu ${menu}`, () => page.$$eval(`${selector} option`,
          (options, start) => options.filter(({text}) => text.startsWith(start)).map(option => option.value), label).then(found => found.length && found));
      await page.select(selector, value[0]);
    },
    async bar(name) {
      await settled();
      return until(`the bar ${name}`, async () => (await labels()).find(({text}) => text === name));
    },
    async clickBar(name) {
      const {x, y} = await page.bar(name);
      await page.click('canvas', {offset: {x, y}});
    },
    /** [red, green, blue] */
    async colorOf(name) {
      return page.$eval('canvas', (canvas, {x, y}) => [...canvas.getContext('2d').getImageData(x - 2, y, 1, 1).data.slice(0, 3)], await page.bar(name));
    },
    /** Drags over a lane. `from` and `to` are fractions of the timeline's width. */
    async drag(from, to, lane = '.lane') {
      await page.waitForSelector(lane);
      await settled();
      await page.evaluate(() => scrollTo(0, 0));
      const {x, y, width} = await (await page.$(lane)).boundingBox();
      const before = page.url();
      await page.mouse.move(x + from * width, y + 8);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + 8, {steps: 3});
      await page.mouse.up();
      await until('the range in the address', () => page.url() !== before);
    },
    /** Resolves to the file's path. */
    async download(label) {
      const downloadPath = browser.downloads ?? scratch(t);
      if (!browser.downloads) await (await browser.target().createCDPSession()).send('Browser.setDownloadBehavior', {behavior: 'allow', downloadPath});
      await page.use('summary::-p-text(Download)');
      await page.use(`.choices a::-p-text(${label})`);
      return path.join(downloadPath, await until('the download', () => {
        const names = fs.readdirSync(downloadPath);
        return names.every(name => !/^\.|\.(crdownload|part)$/.test(name) && fs.statSync(path.join(downloadPath, name), {throwIfNoEntry: false})?.size) && names[0];
      }));
    },
    async picture(name) {
      await settled();
      if (browserName === 'firefox') return page.screenshot({path: screenshotPath(`page-${name}-firefox`)});
      if (byKeyboard) return;
      for (const value of ['dark', 'light']) {
        await page.emulateMediaFeatures([{name: 'prefers-color-scheme', value}]);
        await page.waitForFunction(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true)))));
        await page.screenshot({path: screenshotPath(`page-${name}-${value}`)});
      }
    },
  });
}

/** Runs a test by mouse and by keyboard in Chromium. `body` gets the test, and a function that opens an address in a tab. */
export function byMouseAndKeyboard(name, body) {
  for (const hand of ['mouse', 'keyboard']) pageTest(`${name}, by ${hand}`, t => body(t, url => visit(t, url, {byKeyboard: hand === 'keyboard'})));
}

/** Runs a test by mouse and by keyboard in Chromium, and by mouse in Firefox. */
export function inBothBrowsers(name, body) {
  byMouseAndKeyboard(name, body);
  if (isFirefoxRun) test(`${name}, in Firefox`, t => lacks(t, 'firefox-esr') ? undefined : body(t, url => visit(t, url, {browserName: 'firefox'})));
}

/** A cpuprofile of stacks that run in turn. Each is its milliseconds and then its frames, outermost first, as "name file line". */
export function cpuProfile(folder, ...stacks) {
  const nodes = [{id: 1, callFrame: {functionName: '(root)'}, children: []}];
  const samples = stacks.flatMap(([ms, ...frames]) => {
    const leaf = frames.reduce((caller, frame) => {
      const [functionName, file, line] = frame.split(' ');
      caller.children.push(nodes.length + 1);
      nodes.push({id: nodes.length + 1, children: [], callFrame: {functionName, url: `file://${folder}/${file}`, lineNumber: line - 1, columnNumber: 0}});
      return nodes.at(-1);
    }, nodes[0]);
    leaf.positionTicks = [{line: leaf.callFrame.lineNumber + 2, ticks: ms}];
    return Array(ms).fill(leaf.id);
  });
  return JSON.stringify({nodes, samples, timeDeltas: samples.map((_, i) => i && 1000), startTime: 1000, endTime: 1000 * (samples.length + 1)});
}
