// How long the page takes to draw a recording of a million samples, beside one of a thousand.
//
//   node tests/bench/page.mjs
import test from 'node:test';
import {largeProfile, serveApi} from '../e2e/api_client.mjs';
import {launch} from '../e2e/checks/panel.mjs';
import {fixture} from '../e2e/harness.mjs';

const RUNS = 5;

test('from navigation to the painted flame graph and table', async t => {
  const server = await serveApi(t, [fixture('dart/split-usertags.json.gz')]);
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const medians = [];
  for (const samples of [1000, 1_000_000]) {
    const {id} = await server.upload('large', largeProfile(samples));
    const times = [];
    while (times.length < RUNS) {
      await page.goto('about:blank');
      await page.goto(`${server.url}#recording=${id}`);
      await page.waitForFunction('document.querySelector("tbody") && document.querySelector(".flame div div")?.textContent');
      times.push(Math.round(await page.evaluate('new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))')));
    }
    medians.push(times.sort((a, b) => a - b)[RUNS >> 1]);
    t.diagnostic(`${samples} samples: ${times.join(', ')} ms`);
  }
  t.diagnostic(`ratio of the medians: ${(medians[1] / medians[0]).toFixed(2)}`);
});
