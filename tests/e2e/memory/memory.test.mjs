// --memory on native code and Python.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, lacks, measuredAgain, report, root, scratch, skip, stackwire, start, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {isWhole, recorded, stacksOf} from '../support/native.mjs';

const MIB = 1 << 20;
const INTERVAL = MIB / 2;
const PYTHON = '/usr/bin/python3';
const source = name => path.join(root, 'tests/workloads', name);
const bytesOf = (file, metric) => {
  const result = report(file, '--metric', metric);
  return name => sumOf(result, name, 'total');
};

for (const [name, sampler, command] of [
  ['known_heap.cpp', 'perf', [workload('known_heap'), 8]],
  ['known_heap.cpp', 'ptrace', [workload('known_heap'), 8]],
  ['known_heap.py', 'perf', [PYTHON, source('known_heap.py'), 8]],
  ['known_heap.py', 'ptrace', [PYTHON, source('known_heap.py'), 8]],
]) {
  test(`${name} by ${sampler}: allocated, peak and leaked bytes are within three standard errors`, t => measuredAgain(t, t => {
    const {file, stdout, report: {memory}} = recorded(t, '--memory', '--sampler', sampler, '--', ...command);
    const [allocated, atPeak, leaked] = ['alloc_space', 'peak_space', 'inuse_space'].map(metric => bytesOf(file, metric));
    const rows = [...stdout.matchAll(/^(\w+) +\d+ +(\d+) +(\d+) +(\d+) +(\d+)$/gm)];
    assert.equal(rows.length, 3);
    for (const [, function_, ...printed] of rows) {
      const [all, ownPeak, atHeapPeak, kept] = printed.map(Number);
      const assertBytes = (ours, truth, what, slack = 0) =>
        assertNear(ours(function_), truth, 3 * Math.sqrt(INTERVAL * truth) + slack, `${what} by ${function_}`);
      assertBytes(allocated, all, 'allocated');
      assertBytes(leaked, kept, 'leaked');
      // The churn's share of the peak is printed as 0, and is anything up to its own peak. The estimate of the heap is also
      // likely to be highest at a moment when the churn holds a few samples.
      const slack = atHeapPeak === 0 ? ownPeak + 3 * Math.sqrt(INTERVAL * ownPeak) + 4 * INTERVAL : 0;
      assertBytes(atPeak, atHeapPeak, 'held at the peak', slack);
    }
    const text = fs.readFileSync(source(name), 'utf8').split('\n');
    const leak = memory.lines.reduce((a, b) => a.inuse_space.bytes > b.inuse_space.bytes ? a : b);
    assert.match(text[leak.line - 1], /malloc\(256\)|= Record\(\)/);
    assert.ok(stacksOf(file, '--metric', 'alloc_space').filter(({names}) => /leak_records/.test(names)).every(isWhole));
  }));
}

for (const library of ['', 'libjemalloc.so.2', 'libtcmalloc_minimal.so.4', 'libmimalloc.so.2']) {
  test(`every way to allocate is counted once, with ${library || 'glibc'}`, t => {
    const env = {...process.env, LD_PRELOAD: library};
    if (exec('true', [], {env}).stderr) return skip(t, `${library} is not installed`);
    const file = path.join(scratch(t), 'trace.json');
    // Debian's mimalloc ends a program whose `new` fails, so the output is compared with a plain run's.
    const plain = exec(workload('allocators'), [], {env});
    const {stdout} = exec(stackwire, ['record', '--memory', '-o', file, '--', 'sh', '-c', `LD_PRELOAD=$LD_PRELOAD:${library} exec $0`, workload('allocators')]);
    assert.ok(stdout.startsWith(plain.stdout), stdout);
    const [allocated, leaked, mapped] = ['alloc_space', 'inuse_space', 'mapped_space'].map(metric => report(file, '--metric', metric));
    const names = [...fs.readFileSync(source('allocators.cpp'), 'utf8').matchAll(/noipa]] \S+ ((leak|free|map)_\w+)/g)];
    assert.equal(names.length, 20);
    for (const [, name, kind] of names) {
      const expected = {leak: [16, 16, 0], free: [16, 0, 0], map: [0, 0, 16]}[kind];
      const column = kind === 'map' ? 'total' : 'self';
      assert.deepEqual([allocated, leaked, mapped].map(result => sumOf(result, name, column) / MIB), expected, name);
    }
    assert.equal(mapped.metric.total, 32 * MIB, 'the allocator\'s own mappings are left out');
  });
}

test('what Python frees only as it shuts down counts as never freed', t => {
  const {file} = recorded(t, '--memory', '--', PYTHON, '-c', `
def cache(): return bytes(32 << 20)
def scratch(): bytes(32 << 20)
kept = cache(); scratch()`);
  const leaked = bytesOf(file, 'inuse_space');
  assertNear(leaked('cache'), 32 * MIB, INTERVAL * 2, 'the cache');
  assert.equal(leaked('scratch'), 0);
});

test('the plain report shows allocated, peak and leaked bytes, and compares the heap with resident memory', t => {
  const {file} = recorded(t, '--memory', '--', workload('known_heap'), 5);
  const {stdout} = succeed(stackwire, ['report', file]);
  assert.match(stdout, /allocated +at the peak +never freed +memory, by line/);
  for (const name of ['leak_records', 'build_peak', 'churn_small']) assert.match(stdout, new RegExp(`MiB.* ${name} +known_heap.cpp:\\d+`));
  assert.match(stdout, /MiB ±\d+% .*leak_records/);
  assert.match(stdout, /outside the heap, of [\d.]+ MiB resident|not resident: the process had only/);
});

test('a static program gets a warning, and a musl program is sampled', t => {
  if (lacks(t, 'gcc', 'musl-gcc')) return;
  const cwd = scratch(t);
  fs.writeFileSync(path.join(cwd, 'leak.c'), '#include <stdlib.h>\nint main() { return !malloc(32 << 20); }');
  succeed('gcc', ['-static', 'leak.c', '-o', 'static'], {cwd});
  succeed('musl-gcc', ['leak.c', '-o', 'musl'], {cwd});
  const codes = program => recorded(t, '--memory', '--', path.join(cwd, program)).report.diagnostics.map(({code}) => code);
  assert.ok(codes('static').includes('allocations_unseen'));
  assert.ok(!codes('musl').includes('allocations_unseen'));
  assert.equal(bytesOf(recorded(t, '--memory', '--', path.join(cwd, 'musl')).file, 'inuse_space')('main'), 32 * MIB);
});

test('a program that is killed leaves a recording of what filled its memory', t => {
  const file = path.join(scratch(t), 'trace.json');
  exec(stackwire, ['record', '--memory', '-o', file, '--', PYTHON, '-c', `
import os
def fill(): return [bytes(16 << 20) for _ in range(8)]
kept = fill(); os.kill(os.getpid(), 9)`]);
  assertNear(bytesOf(file, 'peak_space')('fill'), 128 * MIB, 2 * INTERVAL, 'the bytes at the peak');
});

test('a program goes on allocating, forking and starting children when stackwire is killed', async t => {
  const cwd = scratch(t);
  const recording = start(t, stackwire, ['record', '--memory', '-o', 'trace.json', '--', PYTHON, '-u', '-c', `
import os, subprocess, sys, time
def fill(): return bytes(32 << 20)
kept = fill(); print("filled")
while not os.path.exists("killed"): bytes(1 << 20); time.sleep(0.001)
for _ in range(3000): bytes(4 << 20)
if os.fork() == 0: os._exit(len(bytes(4 << 20)) % 2)
child = subprocess.run([sys.executable, "-c", "bytes(4 << 20)"], capture_output=True)
print("done", os.wait()[1], child.returncode, child.stderr)`], {cwd});
  await recording.printed(/filled/);
  const journal = path.join(cwd, 'trace.json.partial');
  const leakedSoFar = () => JSON.parse(exec(stackwire, ['report', '--json', '--metric', 'inuse_space', journal]).stdout || '{"functions":[]}');
  await until('the journal has the block', () => sumOf(leakedSoFar(), 'fill', 'total') >= 32 * MIB);
  await recording.stop('SIGKILL');
  fs.writeFileSync(path.join(cwd, 'killed'), '');
  await recording.printed(/done 0 0 b''/);
});
