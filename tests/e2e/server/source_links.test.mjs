// What the real Performance panel shows when a frame's source link is clicked.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {drive} from '../support/checks/panel.mjs';
import {frontendUrl, launch} from '../support/frontend.mjs';
import {exec, lacks, report, scratch, screenshotPath, stackwire, start, succeed, until} from '../support/harness.mjs';

/** The function starts further down than the notice for a withheld file is long. */
const APP_C = `// The ledger of the shop.${'\n'.repeat(20)}
void grind(void) {
  for (volatile long entry = 0; entry < 100000000; entry++);
}
int main(void) { for (;;) grind(); }
`;
const MAIN_JAVA = `/* The package is not the folder. */ package shop.ledger;
public class Main {
  static volatile long entries;
  static void grind() { for (int i = 0; i < 10000000; i++) entries++; }
  public static void main(String[] words) { System.out.println("up"); while (true) grind(); }
}
`;

/** In the frontend: selects a bar of the function, and clicks the link to its source in Summary. */
async function clickSourceLink({name, file}) {
  const {document} = globalThis;
  const Timeline = await import('./panels/timeline/timeline.js');
  const all = (root, selector) => [...root.querySelectorAll('*')].flatMap(element => [
    ...element.matches(selector) ? [element] : [], ...element.shadowRoot ? all(element.shadowRoot, selector) : []]);
  const soon = async (what, find) => {
    for (const deadline = Date.now() + 40_000; Date.now() < deadline; await new Promise(done => setTimeout(done, 100))) {
      const found = find();
      if (found) return found;
    }
    throw new Error(`the panel shows no ${what}`);
  };
  const panel = await soon('panel', () => document.querySelector('.root-view') && all(document, '.panel.timeline')[0] &&
      Timeline.TimelinePanel.TimelinePanel.instance());
  const bar = await soon(`bar of ${name}`, () => {
    const provider = panel.getFlameChart().getMainDataProvider();
    return [...provider.timelineData().entryLevels].map((_, i) => provider.eventByIndex(i))
        .find(event => event?.callFrame?.functionName.endsWith(name));
  });
  panel.select(Timeline.TimelineSelection.selectionFromEvent(bar));
  await soon(`editor for ${file}`, () => {
    const link = all(document, '.devtools-link').find(each => each.textContent.includes(file) && each.checkVisibility());
    link?.click();
    return all(document, '.cm-gutters').length > 0 && all(document, '.cm-line').some(line => line.textContent.trim());
  });
  return all(document, '.cm-line').map(line => line.textContent).join('\n');
}

/** Gives the text that opens from a frame's link, after a recording from `websocket` or from a file. */
async function linkedSource(t, browser, {websocket, load}, name, file) {
  let page = await browser.newPage();
  t.after(() => page.close());
  const url = frontendUrl('devtools_app.html', websocket);
  if (load) {
    // DevTools opens a trace that has sources in a window of its own.
    await page.goto(url);
    await page.waitForFunction(() => globalThis.document.querySelector('.root-view'), {polling: 100, timeout: 90_000});
    const input = await page.evaluateHandle(async () => {
      await (await import('./ui/legacy/legacy.js')).ViewManager.ViewManager.instance().showView('timeline');
      return (await import('./panels/timeline/timeline.js')).TimelinePanel.TimelinePanel.instance().fileSelectorElement;
    });
    await input.uploadFile(load);
    page = await (await browser.waitForTarget(target => target.opener() === page.target())).asPage();
    await page.setViewport({width: 1500, height: 1100});
    await page.waitForFunction(() => globalThis.document.querySelector('.root-view'), {polling: 100, timeout: 90_000});
  } else {
    const drawn = await drive(page, {url, seconds: 0.7});
    assert.ok(drawn.ok, JSON.stringify(drawn));
  }
  try {
    return await page.evaluate(clickSourceLink, {name, file});
  } finally {
    await page.screenshot({path: screenshotPath(`source_${t.name.replace(/\W+/g, '_').slice(0, 30)}`)});
  }
}

async function served(t, args, options) {
  const server = await serveApi(t, args, options);
  return {websocket: (await server.ask('GET', 'targets')).targets[0].websocket_url};
}

/** Builds the C program in a folder of its own. The result gives the path of a file there. */
function builtApp(t) {
  const folder = scratch(t);
  const at = name => path.join(folder, name);
  fs.writeFileSync(at('app.c'), APP_C);
  succeed('gcc', ['-g', at('app.c'), '-o', at('app')]);
  return at;
}

function record(t, at, ...args) {
  const app = start(t, at('app'), []);
  const result = succeed(stackwire, ['record', '--pid', app.pid, '-d', '0.3s', '-o', at('trace.json'), ...args]);
  app.child.kill();
  return result;
}

test('a frame\'s link opens its source', {timeout: 300_000}, async t => {
  if (lacks(t, 'chromium', 'gcc')) return;
  const browser = await launch();
  t.after(() => browser.close());

  await t.test('Java that was launched from another folder', async t => {
    if (lacks(t, 'java')) return;
    const folder = scratch(t);
    fs.mkdirSync(path.join(folder, 'path'));
    fs.writeFileSync(path.join(folder, 'path/Main.java'), MAIN_JAVA);
    const java = start(t, 'java', ['path/Main.java'], {cwd: folder});
    await java.printed(/up/);
    const text = await linkedSource(t, browser, await served(t, ['--pid', java.pid]), 'Main.grind', 'Main.java');
    assert.match(text, /static void grind/);

    succeed(stackwire, ['record', '--pid', java.pid, '-d', '0.2s', '-o', path.join(folder, 'trace.json')]);
    const {functions} = report(path.join(folder, 'trace.json'));
    const inFile = functions.filter(({url}) => url === `file://${folder}/path/Main.java`).map(({name}) => name);
    assert.deepEqual(inFile.filter(name => !name.startsWith('shop.ledger.Main.')), [], 'the launcher has a Main.java too');
  });

  await t.test('a relative path, somewhere under --source-root', async t => {
    const folder = scratch(t);
    fs.mkdirSync(path.join(folder, 'service/src/shop/ledger'), {recursive: true});
    fs.writeFileSync(path.join(folder, 'service/src/shop/ledger/Main.java'), MAIN_JAVA);
    const profile = path.join(folder, 'java.cpuprofile');
    fs.writeFileSync(profile, JSON.stringify({
      nodes: [{id: 1, callFrame: {functionName: '(root)'}, children: [2]},
        {id: 2, callFrame: {functionName: 'grind', url: 'shop/ledger/Main.java', lineNumber: 3}}],
      samples: [2, 2, 2], timeDeltas: [1000, 1000, 1000], startTime: 1000, endTime: 5000}));
    assert.match(await linkedSource(t, browser, await served(t, [profile, '--source-root', folder]), 'grind', 'Main.java'),
        /static void grind/);
  });

  await t.test('a file that is not served, which shows the reason and the option', async t => {
    const at = builtApp(t);
    record(t, at);
    const text = await linkedSource(t, browser, await served(t, [at('trace.json')]), 'grind', 'app.c');
    assert.match(text.replace(/\n\/\//g, ''), /is not served: it does not belong to a program that is sampled here.* --source-root DIR/);
    assert.doesNotMatch(text, /ledger/);
  });

  await t.test('from debuginfod', async t => {
    if (lacks(t, 'debuginfod', 'readelf')) return;
    const at = builtApp(t);
    record(t, at);
    const finder = net.createServer();
    await new Promise(listening => finder.listen(0, '127.0.0.1', listening));
    const {port} = finder.address();
    await new Promise(closed => finder.close(closed));
    const cache = scratch(t);
    start(t, 'debuginfod', ['--port', port, '--database', path.join(cache, 'index'), '--scan-file-dir', at('.')]);
    const [, id] = /Build ID: (\w+)/.exec(succeed('readelf', ['-n', at('app')]).stdout);
    await until('the scan', () => fetch(`http://127.0.0.1:${port}/buildid/${id}/debuginfo`).then(({ok}) => ok, () => false));
    const env = {DEBUGINFOD_URLS: `http://127.0.0.1:${port}`, DEBUGINFOD_CACHE_PATH: path.join(cache, 'files')};
    assert.match(await linkedSource(t, browser, await served(t, [at('trace.json')], {env}), 'grind', 'app.c'), /The ledger of the shop/);
  });

  await t.test('embedded in a trace, with no server and no file', async t => {
    const at = builtApp(t);
    record(t, at, '--embed-sources');
    fs.rmSync(at('app.c'));
    assert.match(await linkedSource(t, browser, {load: at('trace.json')}, 'grind', 'app.c'), /The ledger of the shop/);
  });
});

test('convert embeds only what lies under --source-root, and stackwire reads it back', async t => {
  if (lacks(t, 'gcc')) return;
  const at = builtApp(t);
  record(t, at);
  const convert = (...args) => exec(stackwire, ['convert', at('trace.json'), '--embed-sources', ...args]);
  assert.match(convert('-o', at('bare.json')).stderr, /embedding 0 of .*--source-root DIR/s);
  assert.doesNotMatch(fs.readFileSync(at('bare.json'), 'utf8'), /ledger/);
  assert.match(convert('-o', at('out.svg')).stderr, /only in the devtools format/);

  const moved = scratch(t);
  fs.renameSync(at('app.c'), path.join(moved, 'app.c'));
  assert.equal(convert('--source-root', moved, '-o', at('whole.json.gz')).status, 0);
  fs.rmSync(path.join(moved, 'app.c'));
  assert.deepEqual(report(at('whole.json.gz')).functions, report(at('trace.json')).functions);
  assert.match(succeed(stackwire, ['report', at('whole.json.gz'), '--lines', 'grind']).stdout, /volatile long entry/);
  const server = await serveApi(t, [at('whole.json.gz')]);
  const {id} = await server.ask('POST', 'targets/default/snapshot');
  assert.equal((await server.ask('GET', `recordings/${id}/source?url=file://${at('app.c')}`)).text, APP_C);
});
