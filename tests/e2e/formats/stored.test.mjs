// What release 0.1.0 stored opens whole: each file gives the report that the release itself gave.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {gunzipSync} from 'node:zlib';
import {serveApi} from '../support/api_client.mjs';
import {fixture, report, scratch, stackwire, succeed} from '../support/harness.mjs';

const stored = name => fixture(`release-0.1.0/${name}`);
const reportThen = name => JSON.parse(gunzipSync(fs.readFileSync(stored(`${name}.report.json.gz`))));

/** `now` without the keys that `then` does not have. */
function withKeysOf(then, now) {
  if (Array.isArray(then)) return now.map((item, i) => withKeysOf(then[i], item));
  if (typeof then !== 'object' || then === null) return now;
  return Object.fromEntries(Object.keys(then).map(key => [key, withKeysOf(then[key], now[key])]));
}

function assertSameReport(now, then) {
  assert.ok(then.samples > 0);
  assert.deepEqual(withKeysOf(then, now), then);
  assert.deepEqual(now.losses, then.losses);
}

for (const name of ['tags-trace', 'waits-trace', 'version-2-trace', 'neutral']) {
  test(`${name} opens whole, and stays so when it is written anew`, t => {
    const then = reportThen(name);
    assertSameReport(report(stored(`${name}.json.gz`)), then);
    const rewritten = path.join(scratch(t), 'trace.json');
    succeed(stackwire, ['convert', stored(`${name}.json.gz`), '-o', rewritten]);
    assertSameReport(report(rewritten), {...then, format: 'chrome-trace'});
  });
}

test('the journal of a recording that was killed opens whole', () => {
  // A warning quotes the path as it was given.
  const {stdout} = succeed(stackwire, ['report', '--json', 'journal.partial'], {cwd: stored('')});
  assertSameReport(JSON.parse(stdout), reportThen('journal'));
});

test('a save folder is listed as it was, and its recording opens whole', async t => {
  const folder = scratch(t);
  fs.cpSync(stored('save-folder'), folder, {recursive: true});
  const server = await serveApi(t, ['--save-dir', folder, stored('neutral.json.gz')]);
  
  const then = reportThen('save-folder');
  assert.deepEqual(withKeysOf(then.recordings, await server.recordings()), then.recordings);
  assertSameReport(await server.ask('GET', `recordings/${then.recordings[0].id}/report`), then.report);
});
