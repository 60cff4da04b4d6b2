// Sampling where perf events are refused.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';
import {assertNear, exec, report, stackwire, start, startTracing, succeed, sumOf, until} from './harness.mjs';
import {assertCpuTimes, assertKnownSplit, recorded, selfTimesOf, shape, stacksOf, stacksWith, unprivileged} from './native.mjs';

const statusOf = pid => fs.readFileSync(`/proc/${pid}/status`, 'utf8');

test('a user who is not root gets the known split under a seccomp filter', t => {
  const user = unprivileged(t);
  const {stdout, stderr} = succeed('./without_perf',
      ['./stackwire', 'record', '-o', 'trace.json', '--', './known_split', '--seconds', 5], user);
  assert.match(stderr, /^.*sampling with ptrace.*perf_event_paranoid is -?\d/m);
  const file = path.join(user.cwd, 'trace.json');
  assertKnownSplit(t, selfTimesOf(report(file)), 8);
  assertCpuTimes(t, report(file), stdout, 0.1);
  assert.ok(stacksWith(stacksOf(file), 'chain_leaf').every(({names}) => names.includes('worker_main')));
});

test('a refusal reaches the client and the terminal, with the setting and the remedy', async t => {
  const user = unprivileged(t);
  const refusal = /perf events are refused .*kernel\.perf_event_paranoid is -?\d.*--sampler ptrace/;
  const server = start(t, './without_perf', ['./stackwire', 'serve', '--port', 0, '--sampler', 'perf', '--', 'sleep', 60], user);
  await assert.rejects(startTracing(t, (await server.printed(/listening on (ws:\S+)\n/))[1]), refusal);
  await server.printed(refusal);
  assert.equal(exec('./without_perf', ['./stackwire', 'record', '-o', 'x', '--sampler', 'perf', '--', 'true'], user).status, 1);
});

test('--wall shows where a thread is blocked, and its calls are not broken', t => {
  const {stdout, report: result} = recorded(t, '--wall', '--', ...shape('waits', 1));
  assert.match(stdout, /unharmed/);
  assertNear(sumOf(result, 'wait_for_events', 'total_us'), 1e6, 1e5, 'the time in the loop');
  assert.ok(sumOf(result, 'epoll_wait', 'total_us') > 5e5);
});

test('signals reach the program', t => {
  const {report: result} = recorded(t, '--sampler', 'ptrace', '--', ...shape('handler', 0.6));
  assert.ok(sumOf(result, 'on_alarm', 'total_samples') > 0);
});

test('the program runs on when stackwire is killed', async t => {
  // The shell becomes stackwire, so that Yama lets it trace the program.
  const running = start(t, 'sh', ['-c',
    `${shape('clock', 1.5).join(' ')} & echo pid $!; exec ${stackwire} record -o /dev/null --sampler ptrace --rate 10000 --pid $!`]);
  const [, pid] = await running.printed(/pid (\d+)\n/);
  await until('the tracer', () => /TracerPid:\t[1-9]/.test(statusOf(pid)));
  await sleep(100);
  await running.stop('SIGKILL');
  await running.printed(/unharmed/);
});
