// Python, Node.js, Java, PHP and Ruby in one stack with their native code, with no flags.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertEstimate, assertNear, measuredAgain, report, root, scratch, stackwire, start, succeed, sumOf} from '../support/harness.mjs';
import {assertBusiestLine, assertLayers, bareStacksOf, errorsOfShares, fullName, layersIn, programOf, RUNTIMES} from '../support/layers.mjs';
import {recordAsUser, recorded, stacksWith} from '../support/native.mjs';

for (const runtime of RUNTIMES) {
  test(`${runtime.name}: a command, by perf events`, t => measuredAgain(t, t => {
    if (!programOf(t, runtime.name)) return;
    const folder = scratch(t);
    const command = layersIn(folder, runtime, 2);
    const before = fs.readdirSync(folder);
    const file = path.join(scratch(t), 'trace.json');
    // An interpreter's default rate gives too few samples in so short a run.
    const rate = /^(python|php|ruby)/.test(runtime.name) ? 250 : 1000;
    // The program counts its page faults as a part's time, and an ordinary user sees them only as (kernel). These settings avoid most.
    const env = {...process.env, MALLOC_TRIM_THRESHOLD_: String(256 << 20), MALLOC_MMAP_THRESHOLD_: String(16 << 20)};
    const {stdout} = succeed(stackwire, ['record', '--sampler', 'perf', '--rate', rate, '-o', file, '--', ...command], {cwd: folder, env});
    assert.deepEqual(fs.readdirSync(folder), before);
    const errors = errorsOfShares(assertLayers(file, runtime), stdout);
    assert.equal(errors.length, 3);
    for (const error of errors) assertNear(error, 0, 5, 'the error of a share');
  }));

  test(`${runtime.name}: a running process, by ptrace`, t => measuredAgain(t, async t => {
    if (!programOf(t, runtime.name)) return;
    const [program, ...args] = layersIn(scratch(t), runtime, 30);
    const running = start(t, program, args);
    await running.printed(/ready/);
    assertLayers(recorded(t, '--sampler', 'ptrace', '--pid', running.pid, '--duration', '1.2s').file, runtime);
  }));
}

const python = RUNTIMES.find(({name}) => name === 'python-newest');

test('Python under -X perf has the same stacks', t => measuredAgain(t, t => {
  if (!programOf(t, python.name)) return;
  const [program, ...args] = layersIn(scratch(t), python, 1);
  const {file, report: result} = recorded(t, '--rate', 250, '--', program, '-X', 'perf', ...args);
  fs.rmSync(`/tmp/perf-${result.threads[0].pid}.map`);
  assertLayers(file, python);
}));

test("--no-script-frames shows the interpreter's native frames", t => {
  const {report: result} = recorded(t, '--no-script-frames', '--', ...layersIn(scratch(t), RUNTIMES.find(({name}) => name === 'python-debian'), 0.3));
  assert.ok(sumOf(result, '_PyEval_EvalFrameDefault') > 0);
  assert.equal(fullName(result, 'in_script'), undefined);
});

test('a jitdump gives names and lines', t => measuredAgain(t, t => {
  const cwd = scratch(t);
  const runtime = RUNTIMES.find(({name}) => name === 'node-oldest');
  const [, ...args] = layersIn(cwd, runtime, 1);
  succeed(stackwire, ['record', '--no-script-frames', '-o', 'trace.json', '--', process.execPath, '--perf-prof', ...args], {cwd});
  assertBusiestLine(path.join(cwd, 'trace.json'), 'in_script', runtime.source);
}));

for (const {name, program} of RUNTIMES.filter(runtime => runtime.name.startsWith('node'))) {
  test(`${name}: wasm functions have their declared name, their exported one, or their index`, t => measuredAgain(t, t => {
    if (!programOf(t, name)) return;
    // V8 keeps no record of the wasm calls that it inlines.
    const {file, report: result} = recorded(t, '--', program, '--no-wasm-inlining', path.join(root, 'tests/workloads/wasm.js'), 1);
    const [heavy, unnamed] = ['heavy', 'wasm-function[2]'].map(each => sumOf(result, each));
    assertEstimate(heavy > unnamed && unnamed > 50_000 && sumOf(result, '(wasm)') < unnamed / 10, JSON.stringify(result.functions.slice(0, 4)));
    const [usual] = stacksWith(bareStacksOf(file), 'heavy').sort((a, b) => b.count - a.count);
    assert.deepEqual(usual.names.slice(-3), ['call_wasm', 'outer', 'heavy']);
  }));
}

test('a Python process whose parent has exited keeps its script frames', t => measuredAgain(t, t => {
  const script = 'import time\ndef grind():\n  end = time.time() + 0.7\n  while time.time() < end: sum(range(999))\ngrind()';
  const {file} = recordAsUser(t, '--sampler', 'perf', '--', 'sh', '-c', `(/usr/bin/python3 -c '${script}' &); sleep 1.2`);
  const result = report(file);
  assertEstimate(sumOf(result, 'grind', 'total') > 0.7 * result.metric.total);
}));

test('a Python process that cannot be traced keeps its script frames', t => measuredAgain(t, t => {
  const {file} = recordAsUser(t, '--sampler', 'perf', '--', '/usr/bin/python3', '-c', `
import ctypes, os, time
if os.fork(): os.wait()
else:
    while ctypes.CDLL(None).ptrace(0, 0, 0, 0): pass  # PTRACE_TRACEME, as under a debugger
    end = time.time() + 1
    while time.time() < end: sum(range(999))`);
  const result = report(file);
  assert.deepEqual(result.warnings, []);
  assertEstimate(sumOf(result, '<module>', 'total') > 0.8 * result.metric.total);
}));

test('a Python thread that an idle CPU takes over during a long read gets no torn stack', t => {
  const {report: result} = recorded(t, '--sampler', 'perf', '--rate', 200, '--', '/usr/bin/python3', '-c', `
import ast, sys, time
def work():
    tree = ast.parse(open(ast.__file__).read())
    end = time.process_time() + 1
    while time.process_time() < end: ast.unparse(tree)
def descend(depth): descend(depth - 1) if depth else work()
sys.setrecursionlimit(20_000)
descend(10_000)`);
  assert.ok(sumOf(result, 'work', 'total_samples') > 0);
  assert.ok((result.losses.script_frames_unread ?? 0) <= 1, `${result.losses.script_frames_unread} of ${result.samples} samples are unread`);
});

test('a program that stops others from reading its memory gets warnings that say what to type', t => {
  const {report: result} = recorded(t, '--sampler', 'perf', '--', '/usr/bin/python3', '-c', `
import ctypes, time
def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(999))
work(0.2)
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
for _ in range(10): work(0.05); time.sleep(0.05)`);
  for (const missing of [/^python[\d.]+ is shown as machine code/, /^Waits have no stack/]) {
    assert.match(result.warnings.find(warning => missing.test(warning)) ?? `${result.warnings}`, /may not read .* Run stackwire with sudo/);
  }
});
