// The live samplers on AArch64. scripts/test-aarch64 runs this in an emulated machine, which is some
// twenty times slower than a real one, so it checks stacks and shares, and no rates.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import {assertCallsUnchanged, assertExecKeepsPrivileges} from '../support/blocking_calls.mjs';
import {assertNear, report, start, succeed, sumOf, workload} from '../support/harness.mjs';
import {assertIntact, stalledTransfer} from '../support/kills.mjs';
import {
  assertCpuTimes, assertKnownSplit, isWhole, knownSplit, recorded, selfTimesOf, shape, stacksOf, stacksWith, unprivileged,
} from '../support/native.mjs';

test('this is AArch64', () => assert.equal(process.arch, 'arm64'));

/** Debian's kernel refuses perf events to ordinary users, so only ptrace is run as one. */
function recordAsUser(t, ...args) {
  const user = {...unprivileged(t), ...args.includes('perf') && {uid: 0, gid: 0}};
  const {stdout} = succeed('./stackwire', ['record', '-o', 'trace.json', ...args], user);
  return {stdout, file: path.join(user.cwd, 'trace.json')};
}

for (const sampler of ['perf', 'ptrace']) {
  const flags = ['--sampler', sampler, '--rate', 200];

  test(`${sampler}: the known split is found, with whole stacks`, t => {
    const {stdout, file} = recordAsUser(t, ...flags, '--', './known_split', '--seconds', 20);
    const result = report(file);
    assertKnownSplit(t, selfTimesOf(result), 8);
    assertCpuTimes(t, result, stdout, 0.15);
    for (const stack of stacksWith(stacksOf(file), 'chain_leaf')) {
      assert.ok(isWhole(stack) && /worker_main,chain_01,.*,chain_12,chain_leaf/.test(stack.names.join()), `${stack.names}`);
    }
  });

  test(`${sampler}: stacks go through signal handlers and the vDSO`, t => {
    for (const [name, inner] of [['handler', 'on_alarm'], ['clock', 'clock_reader']]) {
      const {file, stdout, report: result} = recorded(t, ...flags, '--', ...shape(name, 2));
      assert.match(stdout, /unharmed/);
      for (const {names} of stacksWith(stacksOf(file), inner).filter(isWhole)) assert.ok(names.includes('main'), `${names}`);
      assert.ok(result.truncated < result.samples / 10, `${name}: ${result.truncated} of ${result.samples} are truncated`);
    }
  });

  test(`${sampler}: a running process is attached to`, t => {
    const [program, ...args] = knownSplit(60);
    assert.ok(sumOf(recorded(t, ...flags, '--pid', start(t, program, args).pid, '--duration', '3s').report, 'hot_60') > 0);
  });

  test(`${sampler}: a wait has its time, its place and its cause`, t => {
    const {stdout, file} = recordAsUser(t, ...flags, '--', './waits', 40);
    const row = report(file, '--metric', 'wait').waits.find(each => each.function === 'take_a_break');
    const waited = 1e6 * /cashier waited (\S+)/.exec(stdout)[1];
    assert.equal(row?.cause, 'sleep');
    assertNear(row.wait_us, waited, 0.15 * waited, 'the time asleep');
  });
}

test('--unwind fp follows frame records, whose return addresses may be signed', t => {
  const {file} = recorded(t, '--unwind', 'fp', '--rate', 200, '--', workload('waits_with_frame_pointers'), 40);
  assert.ok(stacksWith(stacksOf(file), 'count_coins').some(isWhole));
});

test('ptrace restarts and finishes the calls that it interrupts', t => {
  const calls = ['many-epoll_wait', 'many-sigtimedwait', 'write-pipe', 'pwritev2-pipe', 'sendmmsg-tcp', 'recv-all', 'recvmmsg', 'read-zero',
    'getrandom', 'io_uring_enter', 'handled-signal', 'handled-signal-own-stack'];
  const {report: result} = assertCallsUnchanged(t, ['--sampler', 'ptrace'], [workload('blocking_calls'), ...calls]);
  assert.doesNotMatch(result.warnings.join(), /EINTR/);
});

test('a transfer gets its whole count although the tracer is killed halfway', async t => {
  const {program, tracer} = await stalledTransfer(t);
  process.kill(tracer, 'SIGKILL');
  await assertIntact(program);
});

test('a set-user-id program gets its privileges although a sample is taken during its exec', t => assertExecKeepsPrivileges(t, 10));
