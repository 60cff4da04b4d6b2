// How long the page takes to repaint on 5 million samples of 8 threads, beside the same on 8,000.
//
//   node tests/bench/page.mjs
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {largeProfile, serveApi} from '../e2e/support/api_client.mjs';
import {launch} from '../e2e/support/frontend.mjs';
import {scratch, stackwire, succeed} from '../e2e/support/harness.mjs';

const RUNS = 9;
const THREADS = 8;

/** Runs in the page: from a change of the address until the frame in which every view has its answer. */
const REPAINT = `async fields => {
  const start = performance.now();
  history.pushState(null, '', '#' + fields);
  dispatchEvent(new Event('hashchange'));
  await new Promise(done => new MutationObserver((_, observer) => {
    if (!document.querySelector('[aria-busy=true]')) done(observer.disconnect());
  }).observe(document.body, {subtree: true, attributeFilter: ['aria-busy']}));
  await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}`;

for (const samples of [8000, 5_000_000]) {
  test(`${samples} samples`, async t => {
    const [part, trace] = ['part.cpuprofile', 'all.json'].map(name => path.join(scratch(t), name));
    fs.writeFileSync(part, largeProfile(samples / THREADS));
    succeed(stackwire, ['convert', ...Array(THREADS).fill(part), '-o', trace]);
    const server = await serveApi(t, [trace]);
    const {id, length_us} = await server.ask('POST', 'targets/default/snapshot');
    const {threads} = await server.ask('GET', `recordings/${id}/choices`);
    const {bars} = await server.ask('GET', `recordings/${id}/flame`);
    const browser = await launch();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.setViewport({width: 1600, height: 1000});
    await page.goto(`${server.url}#recording=${id}`);
    await page.waitForFunction('document.querySelector("tbody") && document.querySelector(".lane") && !document.querySelector("[aria-busy=true]")');
    t.diagnostic(`${threads.length} threads; first paint after ${Math.round(await page.evaluate('performance.now()'))} ms`);
    for (const [change, fieldsOf] of Object.entries({
      range: run => `from_us=${1000 * run}&to_us=${length_us - 1000}`,
      thread: run => `thread_id=${threads[run % THREADS].id}`,
      search: run => `search=function${run}`,
      zoom: run => `zoom=${bars[run + 1].id}`,
      invert: run => `inverted=1&search=function${run}`,
      hide: run => `hide=function${run}`,
    })) {
      const times = [];
      while (times.length < RUNS) times.push(Math.round(await page.evaluate(`(${REPAINT})('recording=${id}&${fieldsOf(times.length)}')`)));
      times.sort((a, b) => a - b);
      t.diagnostic(`${change}: median ${times[RUNS >> 1]} ms, worst ${times.at(-1)} ms`);
    }
  });
}
