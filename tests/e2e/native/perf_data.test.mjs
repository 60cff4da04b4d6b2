// Reading the files that Linux perf and hiperf write.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, fixture, lacks, measuredAgain, report, scratch, stackwire, succeed, sumOf, workload} from '../support/harness.mjs';
import {assertCpuTimes, isWhole, knownSplit, stacksOf, stacksWith} from '../support/native.mjs';

// Newer kernels refuse an ordinary user's event if it asks for the kernel's call chains.
const DWARF = ['-e', 'cpu-clock:u', '--call-graph', 'dwarf', '--user-callchains'];
const perf = (t, args, options) => succeed('perf', args, {env: {...process.env, HOME: scratch(t)}, ...options}).stdout;

function perfRecord(t, flags, command = knownSplit(0.4)) {
  const file = path.join(scratch(t), 'perf.data');
  return {file, printed: perf(t, ['record', '-q', '-N', '-F', 1000, '-o', file, ...flags, '--', ...command])};
}

/** Asserts that each function has as many self samples as `perf report` counts. */
function assertSelfAsInPerf(t, file, result) {
  const text = perf(t, ['report', '-i', file, '--stdio', '--no-children', '--no-inline', '-g', 'none', '-F', 'sample,sym', '--dsos', 'known_split']);
  const rows = [...text.matchAll(/^ +(\d+) +\[\.\] (\w+) *$/gm)].filter(([, , name]) => !name.startsWith('0x'));
  assert.ok(rows.length >= 5, text);
  for (const [, count, name] of rows) assert.equal(sumOf(result, name, 'self_samples'), Number(count), name);
}

/** Counts the samples whose stack the kernel could not copy. `perf script` prints no frame for them, not even the running function. */
const samplesWithoutFrames = text => text.match(/: *\n\n/g)?.length ?? 0;

test('copied stacks agree with perf report, and so does the text of perf script', t => measuredAgain(t, t => {
  if (lacks(t, 'perf')) return;
  const {file, printed} = perfRecord(t, [...DWARF, '--switch-events'], knownSplit(1.5));
  const result = report(file, '--no-inlines');
  assertSelfAsInPerf(t, file, result);
  assertCpuTimes(t, result, printed, 0.1);
  assert.ok(result.threads.find(({name}) => name === 'sleeper').blocked_us > 5e5);

  const scripts = [[], ['-F', '+pid'], ['-F', 'comm,tid,time,ip,sym'], ['-G'], ['--show-task-events', '--header']]
      .map(fields => ({fields, input: perf(t, ['script', '-i', file, '--no-inline', ...fields])}));
  const incomplete = stacksWith(stacksOf(file), 'chain_leaf').filter(stack => !isWhole(stack) || !stack.names.includes('chain_01'));
  assert.ok(incomplete.reduce((sum, {count}) => sum + count, 0) <= samplesWithoutFrames(scripts[0].input), JSON.stringify(incomplete));
  for (const {fields, input} of scripts) {
    const read = JSON.parse(succeed(stackwire, ['report', '--json', '-'], {input}).stdout);
    assert.deepEqual([read.format, read.samples], ['perf-script', result.samples], `${fields}`);
    const missing = sumOf(result, 'hot_60', 'self_samples') - sumOf(read, 'hot_60', 'self_samples');
    assert.ok(missing >= 0 && missing <= samplesWithoutFrames(input), `perf script ${fields}: hot_60 lacks ${missing} samples`);
  }

  const half = fs.readFileSync(file);
  fs.writeFileSync(file, half.subarray(0, half.length / 2));
  const cut = report(file);
  assertNear(cut.samples / result.samples, 0.5, 0.1, 'the share of samples in half the file');
  assert.equal(cut.losses.input_cut_short, 1);
  assert.ok(sumOf(cut, 'chain_01', 'total_samples') > 0);
}));

test('frame pointers, compression and other fields give the same counts as perf', t => {
  if (lacks(t, 'perf')) return;
  for (const flags of [['-e', 'cpu-clock:u', '-g', '--user-callchains'], [...DWARF, '-z'], ['-e', 'task-clock:u', '-d', '--sample-cpu', '-W', '-k', 'mono']]) {
    const {file} = perfRecord(t, flags);
    assertSelfAsInPerf(t, file, report(file, '--no-inlines'));
  }
});

test('a pipe is read, and --event chooses among several', t => {
  if (lacks(t, 'perf')) return;
  const input = perf(t, ['record', '-q', '-F', 1000, ...DWARF, '-e', 'page-faults/period=1/u', '-o', '-', '--',
    'sh', '-c', `exec ${knownSplit(0.4).join(' ')} >/dev/null`], {encoding: 'buffer'});
  const read = (...args) => JSON.parse(succeed(stackwire, ['report', '--json', '-', ...args], {input}).stdout);
  assert.ok(sumOf(read(), 'chain_01', 'total_samples') > 0);
  assert.match(read().warnings.join(), /Only cpu-clock:u is shown.*--event/);
  const faults = read('--event', 'page-faults');
  assert.ok(faults.samples > 0 && sumOf(faults, 'chain_leaf', 'self_samples') < 2);
  assert.deepEqual(faults.metric, {name: 'page-faults', unit: 'count', total: faults.samples});
});

test('a binary that is missing or rebuilt gets one warning, and gives no wrong names', t => {
  if (lacks(t, 'perf')) return;
  const program = path.join(scratch(t), 'known_split');
  fs.copyFileSync(workload('known_split'), program);
  const {file} = perfRecord(t, DWARF, [program, '--seconds', 0.3]);
  for (const [change, message] of [[() => fs.copyFileSync(workload('shapes'), program), /has the build id/], [() => fs.rmSync(program), /was not found/]]) {
    change();
    const {functions, warnings} = report(file);
    assert.ok(functions.filter(row => row.library === 'known_split').every(row => row.name.startsWith('known_split+0x')));
    assert.equal(warnings.filter(warning => message.test(warning) && warning.includes(program) && warning.includes('--symfs')).length, 1);
  }
  assert.ok(sumOf(report(file, '--symfs', path.dirname(workload('known_split'))), 'hot_60') > 0);
});

for (const program of ['aarch64', 'arm', 'arm-stripped']) {
  test(`a sample from an ARM device unwinds completely: ${program}`, () => {
    const [{names}, ...others] = stacksOf(fixture(`arm/${program}.data.gz`), '--symfs', fixture('arm'));
    const calls = Array.from({length: 11}, (_, i) => `CallStack${i}`);
    assert.deepEqual([names.slice(-13), others], [['ExampleThread', ...calls, 'LoopFunction'], []]);
  });
}

test('a recording that was converted without its binary can be symbolized later', t => {
  if (lacks(t, 'perf')) return;
  const program = path.join(scratch(t), 'known_split');
  fs.copyFileSync(workload('known_split'), program);
  const {file} = perfRecord(t, ['-e', 'cpu-clock:u', '--buildid-mmap'], [program, '--seconds', 0.3]);
  fs.rmSync(program);
  succeed(stackwire, ['convert', file, '-o', `${file}.json`]);
  assert.equal(sumOf(report(`${file}.json`), 'hot_60'), 0);
  assert.ok(sumOf(report(`${file}.json`, '--symfs', path.dirname(workload('known_split'))), 'hot_60') > 0);
});
