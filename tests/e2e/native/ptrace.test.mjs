// Sampling where perf events are refused.
import assert from 'node:assert/strict';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import {assertCallsUnchanged} from '../support/blocking_calls.mjs';
import {
  assertEstimate, assertNear, exec, measuredAgain, report, scratch, stackwire, start, startTracing, succeed, sumOf, until, workload,
} from '../support/harness.mjs';
import {
  assertCpuTimes, assertKnownSplit, costs, isWhole, recorded, secondsIn, selfTimesOf, shape, stacksOf, stacksWith, unprivileged,
} from '../support/native.mjs';
import {recordFor, statusOf} from '../support/waiting.mjs';

test('a user who is not root gets the known split under a seccomp filter', t => measuredAgain(t, t => {
  const user = unprivileged(t);
  const {stdout, stderr} = succeed('./without_perf',
      ['./stackwire', 'record', '-o', 'trace.json', '--', './known_split', '--seconds', 5], user);
  assert.match(stderr, /^.*sampling with ptrace.*perf_event_paranoid is -?\d/m);
  const file = path.join(user.cwd, 'trace.json');
  assertKnownSplit(t, selfTimesOf(report(file)), 8);
  assertCpuTimes(t, report(file), stdout, 0.1);
  assert.ok(stacksWith(stacksOf(file), 'chain_leaf').every(({names}) => names.includes('worker_main')));
}));

test('refused perf events are reported to the client and the terminal, with the setting and the remedy', async t => {
  const user = unprivileged(t);
  const refusal = /perf events are refused .*kernel\.perf_event_paranoid is -?\d.*--sampler ptrace/;
  const server = start(t, './without_perf', ['./stackwire', 'serve', '--port', 0, '--sampler', 'perf', '--', 'sleep', 60], user);
  await assert.rejects(startTracing(t, (await server.printed(/listening on (ws:\S+)\n/))[1]), refusal);
  await server.printed(refusal);
  assert.equal(exec('./without_perf', ['./stackwire', 'record', '-o', 'x', '--sampler', 'perf', '--', 'true'], user).status, 1);
});

test('--wall shows where a thread is blocked, and its calls are not broken', t => measuredAgain(t, t => {
  const {stdout, report: result} = recorded(t, '--wall', '--', ...shape('waits', 1));
  assert.deepEqual([result.metric.name, result.metric.unit], ['wall', 'nanoseconds']);
  assert.match(stdout, /unharmed/);
  assertNear(sumOf(result, 'wait_for_events', 'total_us'), 1e6, 1e5, 'the time in the loop');
  assertEstimate(sumOf(result, 'epoll_wait', 'total_us') > 5e5);
}));

test('signals reach the program', t => {
  const {report: result} = recorded(t, '--sampler', 'ptrace', '--', ...shape('handler', 0.6));
  assert.ok(sumOf(result, 'on_alarm', 'total_samples') > 0);
});

test('the program runs on when stackwire is killed', async t => {
  // The shell becomes stackwire, so that Yama lets it trace the program.
  const running = start(t, 'sh', ['-c',
    `${shape('clock', 1.5).join(' ')} & echo pid $!; exec ${stackwire} record -o /dev/null --sampler ptrace --rate 10000 --pid $!`]);
  await running.printed(/pid (\d+)\n/);
  await running.printed(/recording until/);
  await recordFor(100);
  await running.stop('SIGKILL');
  await running.printed(/unharmed/);
});

for (const flags of [['--sampler', 'ptrace'], ['--wall'], ['--sampler', 'ptrace', '--rate', 10_000]]) {
  test(`blocking calls give the same results in the same time with ${flags.join(' ')}`, t => {
    assertCallsUnchanged(t, flags);
  });
}

// Now and then no stop catches the main thread while it starts the others, and the first sample of `work` gets that time.
test('beside 2,000 parked threads, a busy one keeps its samples, also when it has just woken', t => measuredAgain(t, t => {
  for (const kind of ['cpu', 'wakes']) {
    const {stdout, report: result} = recorded(t, '--sampler', 'ptrace', '--', ...costs(kind, 60_000, 2000));
    const {cpu} = secondsIn(stdout);
    assertNear(sumOf(result, 'work') / 1e6 / cpu, 1, 0.1, 'sampled time over CPU time');
    const samples = sumOf(result, 'work', 'self_samples');
    assertEstimate(samples > 300 * cpu, `${kind}: ${samples} samples in ${cpu} s`);
  }
}));

test('--wall has all the time of 2,000 parked threads and of a busy one', t => measuredAgain(t, t => {
  const {stdout, report: result} = recorded(t, '--wall', '--', ...costs('cpu', 100_000, 2000));
  const {wall} = secondsIn(stdout);
  assertNear(sumOf(result, 'only_work', 'total_us') / 1e6 / wall, 1, 0.1, 'sampled time over wall time');
  const parked = sumOf(result, 'parked', 'total_us') / 2000;
  assert.ok(parked <= result.span_us, `${parked} µs of ${result.span_us}`);
  assertEstimate(parked > 0.9e6 * wall, `${parked} µs of ${wall} s`);
}));

test('--wall unwinds a blocked thread whose code uses frame pointers', t => {
  const {file} = recorded(t, '--wall', '--', workload('costs_with_frame_pointers'), 'wakes', 100, 1);
  for (const stack of stacksWith(stacksOf(file), 'parked')) assert.ok(isWhole(stack), `${stack.names}`);
  const joining = stacksWith(stacksOf(file), 'std::thread::join');
  for (const {names} of joining) assert.match(names.join(), /,main,work_after_sleep,std::jthread::~jthread,/);
});

for (const busy of [false, true]) {
  test(`time is not blamed on a system call, on ${busy ? 'busy' : 'idle'} cores`, t => {
    if (busy) os.cpus().forEach(() => start(t, workload('shapes'), ['deep', 60]));
    return measuredAgain(t, t => {
      const [perf, ptrace] = ['perf', 'ptrace'].map(sampler => {
        const {stdout, report: result} = recorded(t, '--sampler', sampler, '--', ...costs('clock', 150_000, 200));
        // perf events may not see the kernel, so the share is of the time that the program printed.
        return {share: sumOf(result, 'work') / 1e4 / secondsIn(stdout).cpu, warnings: result.warnings.join()};
      });
      t.diagnostic(`work: ${perf.share.toFixed(1)}% by perf events, ${ptrace.share.toFixed(1)}% by ptrace ${ptrace.warnings}`);
      if (!/shares may be off/i.test(ptrace.warnings)) assertNear(ptrace.share, perf.share, 5, 'the share of work');
    });
  });
}

test('CPU time that ptrace cannot sample gets a warning', t => {
  const {report: result} = recorded(t, '--sampler', 'ptrace', '--', 'sh', '-c', 'for i in $(seq 500); do /bin/true; done');
  assert.match(result.warnings.join(), /ms of CPU time \(\d+%\) has no stack/);
});

test('a thread may call exec while others are being stopped', t => measuredAgain(t, t => {
  const {stdout, report: result} = recorded(t, '--sampler', 'ptrace', '--rate', 5000, '--', ...costs('exec', 40));
  assert.match(stdout, /wall/);
  // Each program lives for some milliseconds, so on a busy machine most of its time passes before it is caught.
  const busiest = result.functions.find(({name}) => name !== '(not sampled)').name;
  assertEstimate(busiest === 'work', `the busiest function is ${busiest}`);
  assertEstimate(sumOf(result, '[unknown]') < 0.02 * sumOf(result, 'work'), 'the code of each new program has its names');
}));

test('Ctrl-Z on stackwire leaves the program running', async t => {
  // With job control, stackwire gets a process group that can be suspended. It then starts the
  // program, so that Yama lets it trace it.
  const file = path.join(scratch(t), 'trace.json');
  const running = start(t, 'bash', ['-c', `set -m; sh -c '${shape('handler', 20).join(' ')} & echo pids $! $$
    exec ${stackwire} record -o ${file} --sampler ptrace --rate 10000 --pid $!' & read`]);
  const [, program, recorder] = (await running.printed(/pids (\d+) (\d+)\n/)).map(Number);
  try {
    await running.printed(/recording until/);
    for (let i = 0; i < 10; i++) {
      await recordFor(20);
      process.kill(recorder, 'SIGTSTP');
      await until('the suspension', () => /State:\tT/.test(statusOf(recorder)));
      await until('the program to run untraced', () => /State:\tR[^]*TracerPid:\t0/.test(statusOf(program)), 0.8);
      process.kill(recorder, 'SIGCONT');
    }
  } finally {
    process.kill(program, 'SIGKILL');
    process.kill(recorder, 'SIGCONT');
  }
  await running.printed(/wrote [1-9]\d* samples/);
});
