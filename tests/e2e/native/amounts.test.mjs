// Compares the totals of a recording with the figures that the program measured itself.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import {fileURLToPath} from 'node:url';
import {assertEstimate, assertNear, measuredAgain, report, scratch, stackwire, succeed, sumOf} from '../support/harness.mjs';
import {recordAsUser} from '../support/native.mjs';

const python = (t, flags, source) => {
  const {stdout, file} = recordAsUser(t, ...flags, '--', '/usr/bin/python3', '-c', source);
  return {printed: stdout.trim().split(' ').map(Number), result: report(file)};
};

// The kernel splits a thread's time into user and system time at its own 250 ticks a second, so under ptrace
// this share has a standard deviation of up to three points.
for (const sampler of ['perf', 'ptrace']) {
  test(`Python's system calls have their share under ${sampler}, and stackwire's stops do not count as waits`, t => measuredAgain(t, t => {
    const {printed: [inCalls, cpu], result} = python(t, ['--sampler', sampler], `
import os, time
def compute():
    for i in range(300_000): pass
def call():
    for i in range(5000): os.stat("/")
in_calls = 0
while time.process_time() < 1.5:
    compute(); start = time.process_time(); call(); in_calls += time.process_time() - start
print(in_calls, time.process_time())`);
    assertNear(result.metric.total / 1e9, cpu, 0.03 * cpu, 'the CPU time');
    assertNear(sumOf(result, 'call', 'total_us') / 1e6 / cpu, inCalls / cpu, 0.06, 'the share of the calls');
    assert.deepEqual(result.threads.map(({name}) => name), ['python3']);
    const [{blocked_us, stopped_us}] = result.threads;
    assert.ok(stopped_us > 0);
    assertEstimate(blocked_us < 0.02e6 * cpu, JSON.stringify(result.threads));
  }));
}

test('--rate 1000 samples Python at that rate, and the report says so', t => measuredAgain(t, t => {
  const {result} = python(t, ['--rate', 1000], 'for i in range(20_000_000): pass');
  assertNear(result.rate, 1e9 * result.samples / result.metric.total, 1, 'the stated rate');
  assertEstimate(result.rate > 600, `${result.rate} Hz`);
}));

for (const [when, rest] of [['in the middle', 'time.sleep(0.3)'], ['just before the exit', 'os._exit(0)']]) {
  test(`the peak of memory includes a spike ${when}, also with --no-waits`, t => {
    const {printed: [kibibytes], result} = python(t, ['--no-waits'], `
import os, re, time
time.sleep(0.6); len(b"x" * (60 << 20))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], flush=True); ${rest}`);
    assertNear(result.peaks.find(({unit}) => unit === 'bytes').value / 1024, kibibytes, 0.02 * kibibytes, 'the peak');
  });
}

test('under ptrace, a library at the address of a closed one has its own time', t => measuredAgain(t, t => {
  const cwd = scratch(t);
  const source = fileURLToPath(new URL('../../workloads/plugins.c', import.meta.url));
  succeed('gcc', ['-O2', source, '-o', 'plugins'], {cwd});
  for (const name of ['first', 'second']) succeed('gcc', ['-O2', '-shared', '-fPIC', `-DPLUGIN=in_${name}`, source, '-o', `${name}.so`], {cwd});
  succeed(stackwire, ['record', '--sampler', 'ptrace', '-o', 'trace.json', '--', './plugins'], {cwd});
  const result = report(path.join(cwd, 'trace.json'));
  assertNear(sumOf(result, 'in_second', 'total_us') / sumOf(result, 'in_first', 'total_us'), 1 / 3, 0.08, 'the ratio of their times');
}));
