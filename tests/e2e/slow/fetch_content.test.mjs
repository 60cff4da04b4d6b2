import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import {assertTinyRecords, example} from '../support/embedded.mjs';
import {root, scratch, succeed} from '../support/harness.mjs';

test('examples/embed builds through FetchContent, without the tests and the page', async t => {
  const cwd = scratch(t);
  const commit = succeed('git', ['rev-parse', 'HEAD'], {cwd: root}).stdout.trim();
  fs.cpSync(example('embed'), path.join(cwd, 'source'), {recursive: true});
  succeed('cmake', ['-S', 'source', '-B', 'out', '-G', 'Ninja', `-DSTACKWIRE_GIT=file://${root}`, `-DSTACKWIRE_GIT_TAG=${commit}`], {cwd});
  succeed('cmake', ['--build', 'out', '--parallel', os.availableParallelism()], {cwd, timeout: 1_800_000});
  const built = fs.readdirSync(path.join(cwd, 'out/_deps/stackwire-build'));
  assert.deepEqual(built.filter(name => ['libstackwire.so', 'stackwire', 'tests', 'web'].includes(name)), ['libstackwire.so']);
  await assertTinyRecords(t, path.join(cwd, 'out/tiny'));
});
