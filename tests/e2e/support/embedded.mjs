// Helpers for the tests of programs that embed the library.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {report, root, scratch, start, sumOf} from './harness.mjs';

export const example = name => path.join(root, 'examples', name);

/** Starts a program that prints its page. `page` is its first target's websocket. */
export async function embedder(t, program, ...args) {
  const running = start(t, program, args);
  [, running.url] = await running.printed(/Or open (http:\S+)\n/);
  running.page = (await (await fetch(`${running.url}json/list`)).json())[0].webSocketDebuggerUrl;
  return running;
}

/** Records the first target of the server at `url`, and returns the path of the trace. */
export async function download(t, url, seconds, query = '') {
  const response = await fetch(`${url}api/targets/default/record?seconds=${seconds}&format=devtools${query}`, {method: 'POST'});
  const text = await response.text();
  assert.ok(response.ok, text);
  const file = path.join(scratch(t), 'trace.json');
  fs.writeFileSync(file, text);
  return file;
}

/** Asserts that a recording of a build of examples/embed has both script and native frames. */
export async function assertTinyRecords(t, program) {
  const tiny = await embedder(t, program, example('embed/game.tiny'), 0);
  const file = await download(t, tiny.url, 1);
  assert.ok(sumOf(report(file), 'fib') > 0);
  assert.ok(report(file, '--metric', 'cpu').functions.some(row => row.name.startsWith('tiny::Machine::')));
}
