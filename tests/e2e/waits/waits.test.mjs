// Where threads wait, on what, and because of whom.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {
  assertEstimate, assertNear, measuredAgain, report, scratch, serve, stackwire, start, startTracing, succeed, sumOf, workload,
} from '../support/harness.mjs';
import {recordAsUser, recorded} from '../support/native.mjs';
import {recordFor, untilBlocked} from '../support/waiting.mjs';

const waitsOf = file => report(file, '--metric', 'wait').waits;
const timeOf = rows => rows.reduce((sum, row) => sum + row.wait_us, 0);

for (const sampler of ['perf', 'ptrace']) {
  for (const program of ['waits', 'waits_with_frame_pointers']) {
    test(`${program} by ${sampler}: each wait has its time, its place and its cause`, t => measuredAgain(t, t => {
      const {stdout, file} = recordAsUser(t, '--sampler', sampler, '--', `./${program}`, 25);
      const waits = waitsOf(file);
      for (const [thread, place, cause] of [['cashier', 'take_a_break', 'sleep'], ['customer', 'queue_at_till', 'lock'], ['clerk', 'await_receipt', 'pipe']]) {
        const waited = 1e6 * new RegExp(`${thread} waited (\\S+)`).exec(stdout)[1];
        const rows = waits.filter(row => row.thread === thread && row.function === place && row.cause === cause);
        assertNear(timeOf(rows), waited, 0.05 * waited, `${place} in ${JSON.stringify(waits)}`);
      }
      const lock = waits.find(row => row.cause === 'lock');
      assert.deepEqual([lock.object, lock.ended_by], ['till', {thread: 'cashier', function: 'count_coins'}]);
      assert.match(succeed(stackwire, ['report', file]).stdout, /lock till, held by cashier in count_coins/);
      assertEstimate(sumOf(report(file), 'take_a_break', 'total_us') < 20_000, 'a wait is no CPU time');
      const pprof = path.join(scratch(t), 'waits.pb.gz');
      succeed(stackwire, ['convert', file, '-o', pprof]);
      assertEstimate(sumOf(report(pprof, '--metric', 'wait'), 'take_a_break', 'total_us') > 900_000);
    }));
  }

  test(`attaching by ${sampler} shows a deadlock`, t => measuredAgain(t, async t => {
    const program = start(t, workload('waits'), ['deadlock']);
    await program.printed(/holds one\nholds one/);
    await untilBlocked(program.pid);
    const locks = waitsOf(recorded(t, '--sampler', sampler, '--pid', program.pid, '--duration', '0.6s').file).filter(row => row.cause === 'lock');
    assert.deepEqual(locks.map(row => [row.thread, row.function, row.object, row.ended_by.thread]).sort(),
        [['cashier', 'lock_both', 'shelf', 'stocker'], ['stocker', 'lock_both', 'till', 'cashier']]);
    for (const row of locks) assertNear(row.wait_us, 600_000, 150_000, 'the wait');
  }));
}

test('--keep holds waits', async t => {
  const server = await serve(t, '--keep', '5s', '--', workload('waits'), 1000);
  await recordFor(1000);
  const file = path.join(scratch(t), 'kept.json');
  fs.writeFileSync(file, JSON.stringify((await (await startTracing(t, server.page)).stop()).events));
  assert.ok(timeOf(waitsOf(file).filter(row => row.function === 'queue_at_till')) > 200_000);
});

test('--no-waits records none', t => {
  const {report: result} = recorded(t, '--no-waits', '--', workload('waits'), 3);
  assert.deepEqual(result.metrics.map(metric => metric.name), ['cpu']);
});

test("Python's GIL is named, with its holder", t => {
  const {file} = recordAsUser(t, '--', '/usr/bin/python3', '-c', `
import threading
def grind():
    for i in range(20_000_000): pass
for name in ("left", "right"): threading.Thread(target=grind, name=name).start()`);
  const rows = waitsOf(file).filter(row => row.thread === 'left' && /GIL/.test(row.object));
  const [gil] = rows;
  assert.deepEqual([gil.cause, gil.function, gil.ended_by], ['lock', 'grind', {thread: 'right', function: 'grind'}]);
  assert.deepEqual(rows.filter(row => row.ended_by?.thread === 'left'), [], 'no thread waits for itself');
});

test('time in the kernel, which a user may not sample, is shown as such', t => measuredAgain(t, t => {
  const {stdout, file} = recordAsUser(t, '--sampler', 'perf', '--', 'bash', '-c', 'TIMEFORMAT=%S; { time dd if=/dev/zero of=/dev/null bs=1M count=20000 status=none; } 2>&1');
  const result = report(file);
  const inKernel = result.functions.filter(row => row.name === '(kernel)' || row.kind === 'kernel').reduce((sum, row) => sum + row.self_us, 0);
  assertNear(inKernel, 1e6 * stdout, 0.15e6 * stdout, 'the time in the kernel');
}));

test('the CPU time of short processes is all there, sampled or not', t => measuredAgain(t, t => {
  const {stdout, file} = recordAsUser(t, '--', 'bash', '-c', 'TIMEFORMAT="%U %S"; { time for i in $(seq 800); do /bin/true; done; } 2>&1');
  const used = 1e6 * stdout.split(' ').reduce((sum, part) => sum + Number(part), 0);
  const result = report(file);
  assertNear(result.metric.total / 1000, used, 0.1 * used, 'the CPU time');
  assert.ok(sumOf(result, '(not sampled)') > 0);
}));

test('a thread that calls exec leaves no thread behind that seems to run', t => {
  const {file} = recordAsUser(t, '--sampler', 'perf', '--no-script-frames', '--', '/usr/bin/python3', '-c', `
import os, threading, time
threading.Thread(target=os.execv, args=("/bin/sleep", ["sleep", "1"])).start()
time.sleep(9)`);
  assert.ok(report(file).metric.total < 0.4e9, 'a second of sleep is no CPU time');
});
