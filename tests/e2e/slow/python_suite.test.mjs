// CPython's own tests of threads, fork and subprocesses, with and without the allocation sampler.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {exec, root, scratch, stackwire, succeed} from '../support/harness.mjs';
import {asTestUser} from '../support/test_user.mjs';

succeed(path.join(root, 'scripts/packages'), ['bench']);

for (const suite of ['test_threading', 'test_fork1', 'test_subprocess']) {
  test(`${suite} has the same results under --memory`, t => {
    const [plain, sampled] = [['env'], [stackwire, 'record', '--memory', '-o', 'trace.json', '--']].map(([program, ...args]) => {
      const cwd = scratch(t);
      exec(program, [...args, '/usr/bin/python3', '-m', 'test', '--junit-xml', 'results.xml', suite], asTestUser({cwd, timeout: 900_000}));
      const cases = fs.readFileSync(path.join(cwd, 'results.xml'), 'utf8').split('<testcase ').slice(1);
      return cases.map(text => `${/name="([^"]+)"/.exec(text)?.[1]} ${/<(failure|error|skipped)/.exec(text)?.[1] ?? 'passed'}`).sort();
    });
    t.diagnostic(`${plain.length} tests`);
    assert.ok(plain.length > 1);
    assert.deepEqual(sampled, plain);
  });
}
