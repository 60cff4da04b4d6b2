// The files that stackwire writes by itself are private, and a recording that cannot be saved is not lost silently.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {fixture, lacks, report, scratch, stackwire, start, succeed, until} from '../support/harness.mjs';

const PROFILE = fixture('release-0.1.0/neutral.json.gz');
const COMMAND = ['--', 'sh', '-c', 'exec sleep 60', '--password', 'hunter2'];
const modeOf = file => (fs.statSync(file).mode & 0o777).toString(8);
const tracesIn = folder => fs.readdirSync(folder).filter(name => name.endsWith('.json'));
const everythingIn = folder => [folder, ...succeed('find', [folder, '-mindepth', 1]).stdout.trim().split('\n')];
const assertPrivate = files => assert.deepEqual(files.filter(file => !modeOf(file).endsWith('00')), []);
process.umask(0o022);

test('no argument goes into the name of a saved or downloaded file, and saved files are private', async t => {
  const cwd = scratch(t);
  const folder = path.join(cwd, 'saved');
  const server = await serveApi(t, ['--save-dir', folder, '--keep', '5s', ...COMMAND], {cwd});
  const {id, file} = await server.ask('POST', 'targets/default/snapshot');
  assert.match(file, /^sh-\d{8}-\d{6}-[0-9a-f]{8}\.json$/);
  const download = await server.fetch(`api/recordings/${id}/download`);
  assert.match(download.headers.get('Content-Disposition'), /filename="sh-\d{8}-\d{6}\.json"/);
  assertPrivate(everythingIn(folder));
  server.child.kill('SIGUSR1');
  const [, written] = await server.printed(/wrote the last .* to (\S+)\n/);
  assert.equal(modeOf(path.join(cwd, written)), '600');
});

test('the journal is private', async t => {
  const output = path.join(scratch(t), 'trace.json');
  start(t, stackwire, ['record', '-o', output, ...COMMAND]);
  await until('the journal', () => fs.existsSync(`${output}.partial`));
  assert.equal(modeOf(`${output}.partial`), '600');
});

test('the recordings of release 0.1.0 become private, and so does a folder that holds nothing else', async t => {
  for (const hasOtherFiles of [false, true]) {
    const folder = path.join(scratch(t), 'saved');
    fs.cpSync(fixture('release-0.1.0/save-folder'), folder, {recursive: true});
    const ours = everythingIn(folder).slice(1);
    if (hasOtherFiles) fs.writeFileSync(path.join(folder, 'notes.txt'), '');
    const server = await serveApi(t, ['--save-dir', folder, PROFILE], {uid: process.getuid()});
    assert.equal((await server.recordings()).length, 1);
    assertPrivate(ours);
    assert.equal(modeOf(folder), hasOtherFiles ? '755' : '700');
    if (hasOtherFiles) assert.equal(modeOf(path.join(folder, 'notes.txt')), '644');
  }
});

/** A server with one recording that it had no room to save. A limit on file size stands for a full disk. */
async function withFullDisk(t, ...args) {
  const folder = scratch(t);
  const server = await serveApi(t, ['--save-dir', folder, ...args, PROFILE], {uid: process.getuid()});
  const limit = bytes => succeed('prlimit', ['--pid', server.pid, `--fsize=${bytes}:`]);
  limit(600);
  const {warnings} = await server.ask('POST', 'targets/default/snapshot');
  assert.match(warnings.join(), /only in memory/);
  return {server, folder, makeRoom: () => limit('unlimited')};
}

test('a recording is saved once there is room again', async t => {
  if (lacks(t, 'prlimit')) return;
  const {server, folder, makeRoom} = await withFullDisk(t);
  makeRoom();
  const saved = await until('the retry', async () => (await server.recordings()).find(({file}) => file), 15);
  assert.doesNotMatch(saved.warnings.join(), /only in memory/);
  assert.equal(report(path.join(folder, saved.file)).samples, saved.samples);
  assert.equal(await server.stop(), 0);
});

test('saving is tried again at exit', async t => {
  if (lacks(t, 'prlimit')) return;
  const {server, folder, makeRoom} = await withFullDisk(t);
  makeRoom();
  assert.equal(await server.stop(), 0);
  assert.equal(tracesIn(folder).length, 1);
});

test('a recording that was never saved makes the exit status an error', async t => {
  if (lacks(t, 'prlimit')) return;
  const {server, folder} = await withFullDisk(t);
  assert.equal(await server.stop(), 1);
  await server.printed(/could not be saved, and is lost: .*neutral/);
  assert.deepEqual(everythingIn(folder), [folder, path.join(folder, '.stackwire')]);
});
