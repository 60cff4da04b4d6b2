// Drives the page in real Chromium. Each state's screenshots are left in build/screenshots.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test, {after} from 'node:test';
import {launch} from './checks/panel.mjs';
import {lacks, scratch, screenshotPath, until} from './harness.mjs';

export const pageTest = (name, body) => test(name, t => lacks(t, 'chromium') ? undefined : body(t));

/** Microseconds as the page spells them. */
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

let browser;
after(() => browser?.close());

/** A tab that fails the test if a script throws or the page's own policy blocks anything. */
export async function visit(t, url) {
  browser ??= await launch();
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
  return Object.assign(page, {
    texts,
    settled,
    place: () => new URLSearchParams(new URL(page.url()).hash.slice(1)),
    press: label => page.locator(`button::-p-text(${label})`).click(),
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
    /** Both are shares of the timeline's width. */
    async drag(from, to) {
      await page.waitForSelector('.lane');
      await settled();
      await page.evaluate(() => scrollTo(0, 0));
      const {x, y, width} = await (await page.$('.lane')).boundingBox();
      const before = page.url();
      await page.mouse.move(x + from * width, y + 8);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + 8, {steps: 3});
      await page.mouse.up();
      await until('the range in the address', () => page.url() !== before);
    },
    /** Resolves to the file's path. */
    async download(label) {
      const downloadPath = scratch(t);
      await (await browser.target().createCDPSession()).send('Browser.setDownloadBehavior', {behavior: 'allow', downloadPath});
      await page.locator('summary::-p-text(Download)').click();
      await page.locator(`.choices a::-p-text(${label})`).click();
      return path.join(downloadPath, await until('the download', () => fs.readdirSync(downloadPath).find(name => !/^\.|\.crdownload$/.test(name))));
    },
    async picture(name) {
      await settled();
      for (const value of ['dark', 'light']) {
        await page.emulateMediaFeatures([{name: 'prefers-color-scheme', value}]);
        await page.waitForFunction(() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(true), 30))));
        await page.screenshot({path: screenshotPath(`page-${name}-${value}`)});
      }
    },
  });
}
