// Two things are done both in C++ and in the page: shortening names, and answering the questions of an exported file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import test from 'node:test';
import {gunzipSync} from 'node:zlib';
import {largeProfile, serveApi} from '../support/api_client.mjs';
import {fixture, root, stackwire} from '../support/harness.mjs';

/** A module of the page, bundled by the esbuild that the build has installed. */
function moduleOfPage(name) {
  const esbuild = createRequire(path.join(path.dirname(stackwire), 'web/node_modules'))('esbuild');
  const [{text}] = esbuild.buildSync({entryPoints: [path.join(root, 'web/src', name)], bundle: true, write: false, format: 'esm'}).outputFiles;
  return import(`data:text/javascript,${encodeURIComponent(text)}`);
}

test('the page shortens names as the terminal does', async () => {
  const {shortened} = await moduleOfPage('short_names.ts');
  const cases = JSON.parse(fs.readFileSync(fixture('short_names.json')));
  assert.deepEqual(cases.map(([name, columns]) => [name, columns, shortened(name, columns)]), cases);
});

const picked = (object, ...keys) => keys.map(key => object[key]);

/** The server and the exported page give bars different ids, so bars are matched by their call paths. */
function barsOf({bars}) {
  const paths = [];
  for (const bar of bars) paths.push(bar.caller === null ? 'all' : `${paths[bar.caller]} ${bar.name}${bar.kind === 'label' ? '' : bar.function_id}`);
  return new Map(bars.map((bar, i) => [paths[i], bar]));
}

const OUTLINES = {
  flame: flame => [picked(flame, 'busy', 'matched', 'focus', 'next_callee'),
    [...barsOf(flame)].map(([calls, bar]) => [calls, ...picked(bar, 'self', 'total', 'pruned', 'matches', 'pruned_matches')].join()).sort()],
  report: ({metric, functions}) => [metric, functions.map(row => picked(row, 'function_id', 'self', 'total').join())],
  function: details => [picked(details, 'name', 'busy', 'self', 'total'),
    ...['callers', 'callees'].map(side => details[side].map(row => picked(row, 'function_id', 'total').join()).sort())],
};

for (const [name, content, search] of [
  ['several threads', () => fs.readFileSync(fixture('release-0.1.0/waits-trace.json.gz')), 'COUNT'],
  ['bytes', () => fs.readFileSync(fixture('go/heap.pprof')), 'main.'],
  ['more bars than are drawn', () => largeProfile(3000), 'module7'],
]) {
  test(`an exported file answers as the server does: ${name}`, async t => {
    const server = await serveApi(t, [fixture('go/heap.pprof')]);
    const {id} = await server.upload(name, content());
    const html = await (await server.fetch(`api/recordings/${id}/download?format=html`)).text();
    const data = JSON.parse(gunzipSync(Buffer.from(/id="exported">([^<]*)</.exec(html)[1], 'base64')));
    const exported = new (await moduleOfPage('exported_profile.ts')).ExportedProfile(data);
    const agree = async (view, query, ownQuery) => {
      const served = await server.ask('GET', `recordings/${id}/${view}?${new URLSearchParams(query)}`);
      const own = exported[view === 'function' ? 'details' : view]({...query, ...ownQuery});
      assert.deepEqual(OUTLINES[view](own), OUTLINES[view](served), `${view} ${JSON.stringify(query)}`);
      return [served, own];
    };
    const {timed, from_us, column_us} = data.timeline;
    const range = {from_us: from_us + 200 * column_us, to_us: from_us + 700 * column_us};
    for (const part of [{}, {thread_id: data.threads.at(-1)}, ...timed ? [range] : []]) {
      for (const order of [{sort: 'total', search}, {sort: 'name', reverse: 1}]) await agree('report', {...part, ...order, top: 40});
      const [{functions}] = await agree('report', {...part, sort: 'self', top: 3});
      for (const {function_id} of functions) await agree('function', {...part, function_id, top: 1000});
      for (const turn of [{search}, {search, inverted: 1}]) {
        const [served, own] = await agree('flame', {...part, ...turn});
        await agree('flame', {...part, ...turn, first_callee: 1});
        const [calls, bar] = [...barsOf(served)].slice(0, 5).at(-1);
        await agree('flame', {...part, ...turn, zoom: bar.id}, {zoom: barsOf(own).get(calls).id});
      }
    }
  });
}
