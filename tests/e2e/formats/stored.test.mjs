// Files that release 0.1.0 stored open without loss: each gives the report that the release itself gave.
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

/** The wording of warnings may change, so they are only required to be there or not. */
function assertSameReport(now, {warnings, ...then}) {
  assert.ok(then.samples > 0);
  assert.deepEqual(withKeysOf(then, now), then);
  assert.equal(now.warnings.length > 0, warnings.length > 0, `${now.warnings}`);
  assert.deepEqual(now.losses, then.losses);
}

for (const name of ['tags-trace', 'waits-trace', 'version-2-trace', 'neutral', 'last-commit/trace']) {
  test(`${name} gives the same report, also after it is converted`, t => {
    const then = reportThen(name);
    assertSameReport(report(stored(`${name}.json.gz`)), then);
    const rewritten = path.join(scratch(t), 'trace.json');
    succeed(stackwire, ['convert', stored(`${name}.json.gz`), '-o', rewritten]);
    assertSameReport(report(rewritten), {...then, format: 'chrome-trace'});
  });
}

/** The release sorted waits by time and not by importance, and wrote a pipe as pipe:[INODE]. */
const comparableWaits = waits => waits.map(row => JSON.stringify(
    [row.thread, row.function, row.cause, row.object?.replace(/^pipe:\[(\d+)]$/, '#$1'), row.count, row.wait_us, row.ended_by])).sort();

for (const [name, file] of [['trace', 'trace.json.gz'], ['journal', 'journal.partial']]) {
  test(`last-commit/${name} has all its waits and counters`, () => {
    const {waits, ...then} = reportThen(`last-commit/${name}-waits`);
    const now = report(stored(`last-commit/${file}`), '--metric', 'wait');
    assert.ok(waits.some(row => row.ended_by) && then.peaks.length > 0);
    assertSameReport(now, then);
    assert.deepEqual(comparableWaits(now.waits), comparableWaits(waits));
  });
}

for (const prefix of ['', 'last-commit/']) {
  test(`${prefix}journal.partial, of a recording that was killed, gives the same report`, () => {
    assertSameReport(report(stored(`${prefix}journal.partial`)), reportThen(`${prefix}journal`));
  });

  test(`${prefix}save-folder is listed as it was, and its recording gives the same report`, async t => {
    const folder = scratch(t);
    fs.cpSync(stored(`${prefix}save-folder`), folder, {recursive: true});
    const server = await serveApi(t, ['--save-dir', folder, stored('neutral.json.gz')]);
    const then = reportThen(`${prefix}save-folder`);
    assert.deepEqual(withKeysOf(then.recordings, await server.recordings()), then.recordings);
    assertSameReport(await server.ask('GET', `recordings/${then.recordings[0].id}/report`), then.report);
  });
}
