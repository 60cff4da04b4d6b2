// Ruby's threads have their full names, and their waits name the lock and its holder.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {lacks, report, root, scratch, stackwire, start, succeed} from '../support/harness.mjs';
import {recorded} from '../support/native.mjs';

function rubyThreads(t, seconds) {
  const script = path.join(scratch(t), 'ruby_threads.rb');
  fs.copyFileSync(path.join(root, 'tests/workloads/ruby_threads.rb'), script);
  return ['--disable-gems', script, seconds];
}

test("a recording names the holders of Ruby's global lock and of a mutex", t => {
  if (lacks(t, 'ruby')) return;
  const {waits} = report(recorded(t, '--', 'ruby', ...rubyThreads(t, 1)).file, '--metric', 'wait');
  const has = (thread, cause, object, ender) => assert.ok(
      waits.some(row => row.thread === thread && row.cause === cause && (row.object ?? '') === object && row.ended_by?.thread === ender),
      `${thread} in ${JSON.stringify(waits)}`);
  has('first computing thread', 'lock', 'GVL', 'second computing thread');
  has('waiter for the mutex', 'lock', 'Mutex', 'holder of both locks');
  has('holder of both locks', 'sleep', '', undefined);
});

test("dump names the holders of Ruby's locks", async t => {
  if (lacks(t, 'ruby')) return;
  const running = start(t, 'ruby', rubyThreads(t, 60));
  await running.printed(/ready/);
  const {threads} = JSON.parse(succeed(stackwire, ['dump', '--pid', running.pid, '--json']).stdout);
  const waiter = threads.find(({name}) => name === 'waiter for the monitor');
  assert.deepEqual([waiter.cause, waiter.object, waiter.held_by], ['lock', 'Monitor', 'holder of both locks']);
});
