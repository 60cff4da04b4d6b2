// Files that are too large or too deeply nested.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import zlib from 'node:zlib';
import {assertRefused, exec, fileWith, stackwire, sumOf} from '../support/harness.mjs';

/** `stackwire report` with 512 MiB of heap and 30 s of CPU time. */
const capped = file => exec('prlimit', [`--data=${512 << 20}`, '--cpu=30', stackwire, 'report', '--json', file]);

test('JSON and decompressed input are limited to 4 GiB', t => {
  const file = fileWith(t, '{"nodes":[');
  fs.truncateSync(file, 5 * 2 ** 30);
  assertRefused(capped(file), /input: JSON is limited to 4 GiB/);
  const member = zlib.gzipSync(Buffer.alloc(16 << 20));
  assertRefused(capped(fileWith(t, Buffer.concat(Array(257).fill(member)))), /input: it decompresses to more than the limit of 4 GiB/);
});

test('deep JSON and deep stacks need no more than their size', t => {
  const nested = '['.repeat(2e6) + ']'.repeat(2e6);
  const neutral = extra => `{"runtimeName":"x","extra":${extra},"samples":[{"timestamp":1,"threadId":1,"callStack":[{"functionName":"f"}]}]}`;
  assert.equal(JSON.parse(capped(fileWith(t, neutral(nested))).stdout).samples, 1);
  assertRefused(capped(fileWith(t, neutral(nested.slice(0, -9)))), /input: byte \d+/);
  assert.equal(sumOf(JSON.parse(capped(fileWith(t, `${'f;'.repeat(1e6)}leaf 3`)).stdout), 'f', 'total_samples'), 3);
});
