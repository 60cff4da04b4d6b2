// The live samplers and script frames on AArch64. scripts/test-aarch64 runs this in an emulated machine,
// which is some twenty times slower than a real one, so it checks stacks and shares, and no rates.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertCallsUnchanged, assertExecKeepsPrivileges} from '../support/blocking_calls.mjs';
import {assertNear, measuredAgain, report, root, start, succeed, sumOf, workload} from '../support/harness.mjs';
import {assertIntact, stalledTransfer} from '../support/kills.mjs';
import {assertLayers, errorsOfShares} from '../support/layers.mjs';
import {
  assertCpuTimes, assertKnownSplit, isWhole, knownSplit, recorded, selfTimesOf, shape, stacksOf, stacksWith, unprivileged,
} from '../support/native.mjs';

test('this is AArch64, with pointer authentication and pages of 16 KiB', () => {
  assert.equal(process.arch, 'arm64');
  assert.match(fs.readFileSync('/proc/cpuinfo', 'utf8'), /\bpaca\b/);
  assert.match(fs.readFileSync('/proc/self/smaps', 'utf8'), /KernelPageSize: +16 kB/);
});

/** Debian's kernel refuses perf events to ordinary users, so only ptrace is run as one. */
function recordAsUser(t, ...args) {
  const user = {...unprivileged(t), ...args.includes('perf') && {uid: 0, gid: 0}};
  const {stdout} = succeed('./stackwire', ['record', '-o', 'trace.json', ...args], user);
  return {stdout, file: path.join(user.cwd, 'trace.json')};
}

for (const sampler of ['perf', 'ptrace']) {
  const flags = ['--sampler', sampler, '--rate', 200];

  test(`${sampler}: the known split is found, with whole stacks`, t => measuredAgain(t, t => {
    const {stdout, file} = recordAsUser(t, ...flags, '--', './known_split', '--seconds', 6);
    const result = report(file);
    assertKnownSplit(t, selfTimesOf(result), 8);
    assertCpuTimes(t, result, stdout, 0.15);
    for (const stack of stacksWith(stacksOf(file), 'chain_leaf')) {
      assert.ok(isWhole(stack) && /worker_main,chain_01,.*,chain_12,chain_leaf/.test(stack.names.join()), `${stack.names}`);
    }
  }));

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

const workloads = path.join(root, 'tests/workloads');
const scripted = (name, program, file) => ({name, source: path.join(workloads, file), command: [program, path.join(workloads, file)]});
const RUNTIMES = [
  scripted('python', 'python3', 'layers.py'),
  scripted('php', 'php8.4', 'layers.php'),
  scripted('ruby', 'ruby', 'layers.rb'),
  {...scripted('node', 'node', 'layers.js'), command: ['node', '--experimental-default-type=module', path.join(workloads, 'layers.js')]},
  {...scripted('java', 'java', 'Layers.java'), command: ['java', '-cp', workloads, 'Layers']},
];

for (const runtime of RUNTIMES) {
  for (const sampler of ['perf', 'ptrace']) {
    test(`${runtime.name} by ${sampler}: script and native frames are in one stack, with shares within 4 points`, t => measuredAgain(t, t => {
      const {file, stdout} = recorded(t, '--sampler', sampler, '--rate', 250, '--', ...runtime.command, 5);
      const errors = errorsOfShares(assertLayers(file, runtime), stdout);
      t.diagnostic(`the errors of the shares are ${errors.map(error => error.toFixed(1)).join(', ')} points`);
      assert.equal(errors.length, 3);
      for (const error of errors) assertNear(error, 0, 4, 'the error of a share');
    }));
  }
}

for (const [name, command] of [['C++', [workload('known_heap'), 8]], ['Python', ['python3', path.join(workloads, 'known_heap.py'), 8]]]) {
  test(`--memory finds the leak of a ${name} program`, t => {
    const {file, stdout} = recorded(t, '--memory', '--rate', 100, '--', ...command);
    const leaked = Number(/^leak_records .* (\d+)$/m.exec(stdout)[1]);
    const meanInterval = 512 << 10;
    assertNear(sumOf(report(file, '--metric', 'inuse_space'), 'leak_records', 'total'), leaked, 3 * Math.sqrt(meanInterval * leaked), 'the leak');
    assert.ok(stacksOf(file, '--metric', 'alloc_space').filter(({names}) => /leak_records/.test(names)).every(isWhole));
  });
}
