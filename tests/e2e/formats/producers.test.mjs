// Small files in the shapes that other profilers write, each with the numbers that it really holds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, fileWith, fixture, report, scratch, stackwire, succeed, sumOf} from '../support/harness.mjs';
import {stacksOf} from '../support/native.mjs';

const read = (t, content, ...args) => report(fileWith(t, content), ...args);
const repeat = (count, make) => Array.from({length: count}, (_, i) => make(i));
const busyOf = ({threads}) => threads.reduce((sum, thread) => sum + thread.busy_us, 0);

/** A sample of `perf script`, whose frames are given innermost first. */
const entry = (header, ...frames) => `${header}\n${frames.map(name => `\t  4011a0 ${name} (/opt/shop)\n`).join('')}\n`;
const seconds = milliseconds => (50 + milliseconds / 1000).toFixed(6);
const sample = (tid, milliseconds, period, event, ...frames) =>
  entry(`shop ${tid}/${tid} ${seconds(milliseconds)}: ${period} ${event}:`, ...frames, 'main');

test('cycles become time at the rate of the recording, also for a thread that mostly sleeps', t => {
  const result = read(t, [...repeat(400, i => sample(7, i, 2e6, 'cycles', 'price')),
    ...repeat(40, i => sample(8, 400 + 25 * i, 2e6, 'cycles', 'ship'))].join(''));
  assertNear(sumOf(result, 'price'), 400_000, 4000, 'the time of price');
  assertNear(sumOf(result, 'ship'), 40_000, 400, 'the time of ship');
});

test('periods are the weight, and the cycles of two kinds of core are one metric', t => {
  const result = read(t, [...repeat(50, i => sample(7, i / 10, 10, 'cpu_core/cycles/', 'open')),
    ...repeat(60, i => sample(7, 10 + i, 2e6, 'cpu_core/cycles/', 'price')),
    ...repeat(40, i => sample(7, 70 + i, 2e6, 'cpu_atom/cycles/', 'ship'))].join(''));
  assert.equal(result.samples, 150);
  assertNear(sumOf(result, 'price') / busyOf(result), 0.6, 0.001, 'the share of price');
  assertNear(sumOf(result, 'open') / busyOf(result), 0, 0.001, 'the share of open');
});

test('an event that does not measure time is counted in its own unit', t => {
  const result = read(t, sample(7, 0, 900, 'page-faults', 'price') + repeat(4, i => sample(7, 1 + i, 25, 'page-faults', 'ship')).join(''));
  assert.deepEqual(result.metric, {name: 'page-faults', unit: 'count', total: 1000});
  assert.deepEqual([sumOf(result, 'price', 'self'), sumOf(result, 'price')], [900, 0]);
});

test('swapper is idle on every CPU', t => {
  const result = read(t, repeat(100, i => entry(`shop 7/7 [000] ${seconds(i)}: 1000000 cpu-clock:`, 'price', 'main') +
      [1, 2].map(cpu => entry(`swapper 0/0 [00${cpu}] ${seconds(i)}: 1000000 cpu-clock:`, 'default_idle', 'do_idle')).join('')).join(''));
  assert.deepEqual([busyOf(result), sumOf(result, 'price')], [100_000, 100_000]);
});

test('perf script is read with any set of fields', t => {
  for (const [fields, header] of Object.entries({
    'no time': () => 'shop 7 1000000 cpu-clock:',
    'no event': i => `shop 7 ${seconds(i)}: 1000000`,
    'misc': i => `shop 7 U ${seconds(i)}: 1000000 cpu-clock:`,
    'delta times': i => `shop 7 ${i === 0 ? '0.000000' : '0.001000'}: 1000000 cpu-clock:`,
    'rounds': i => `PERF_RECORD_FINISHED_ROUND\nshop 7 ${seconds(i)}: 1000000 cpu-clock:`,
  })) {
    const result = read(t, repeat(8, i => entry(header(i), i < 6 ? 'price' : 'ship', 'main')).join(''));
    assert.deepEqual([sumOf(result, 'price'), sumOf(result, 'ship'), result.threads.length], [6000, 2000, 1], fields);
    assert.notEqual(result.threads[0].process, 'swapper');
  }
});

test('names of C++, Rust and V8 are those of the source', t => {
  const names = ['_ZN4shop5priceEi', '_ZN4shop4ship17h0123456789abcdefE', '_RNvCs1234_4shop4pack',
    ...['JS:~', 'JS:^', 'JS:*', 'LazyCompile:*'].map(tier => `${tier}bill /srv/shop.js:31:14`)];
  const {functions} = read(t, names.map((name, i) => sample(7, i, 1e6, 'cpu-clock', name)).join(''));
  assert.deepEqual(functions.map(row => row.name).sort(), ['bill', 'main', 'shop::pack', 'shop::price', 'shop::ship']);
  assert.deepEqual([functions[0].self_samples, functions[0].url, functions[0].line], [4, 'file:///srv/shop.js', 31]);
});

test('a chain that has reached its limit is truncated', t => {
  const result = read(t, '# event : name = cpu-clock, , sample_max_stack = 3\n#\n' +
      entry('shop 7/7 50.000000: 1000000 cpu-clock:', 'c', 'b', 'a') + sample(7, 1, 1e6, 'cpu-clock', 'price'));
  assert.equal(result.truncated, 1);
});

test('gaps far above the period are sleep, even where they are the usual spacing', t => {
  const result = read(t, {
    type: 'CpuSamples', samplePeriod: 1000, maxStackDepth: 128, sampleCount: 200, pid: 1,
    functions: [{kind: 'Dart', resolvedUrl: 'file:///app.dart', function: {type: '@Function', name: 'build'}}],
    samples: repeat(200, i => ({tid: 2, timestamp: 5e6 + 16_000 * i, stack: [0]})),
  });
  assertNear(busyOf(result), 200_000, 20_000, 'the busy time');
});

test('threadCPUDelta says what was CPU time', t => {
  const result = read(t, {
    meta: {interval: 1, startTime: 0, preprocessedProfileVersion: 44, sampleUnits: {time: 'ms', threadCPUDelta: 'µs'}, categories: []},
    libs: [],
    threads: [{
      name: 'shop', pid: '7', tid: 7, stringArray: ['price', 'nanosleep'],
      funcTable: {length: 2, name: [0, 1], isJS: [false, false], resource: [-1, -1], fileName: [null, null], lineNumber: [null, null]},
      frameTable: {length: 2, func: [0, 1], line: [null, null], address: [-1, -1]},
      stackTable: {length: 2, frame: [0, 1], prefix: [null, null]},
      samples: {length: 60, time: repeat(60, i => i), stack: repeat(60, i => i < 20 ? 0 : 1), threadCPUDelta: repeat(60, i => i < 20 ? 1000 : 0)},
    }],
  });
  assert.deepEqual([result.samples, sumOf(result, 'price'), sumOf(result, 'nanosleep')], [60, 20_000, 0]);
});

test('folded stacks of async-profiler, py-spy and difffolded', t => {
  const java = read(t, '[web tid=5];Shop.run_[0];Shop.price_[j] 4\n[pool tid=6];Shop.run_[1];Shop.price_[i] 3\n');
  assert.deepEqual(java.functions.map(row => [row.name, row.self_samples]), [['Shop.price', 7], ['Shop.run', 0]]);
  assert.deepEqual(java.threads.map(row => [row.name, row.tid]), [['web', 5], ['pool', 6]]);
  const python = read(t, ' 3\n<module> (shop.py:1);price (shop.py:4) 5\n');
  assert.deepEqual([python.samples, sumOf(python, 'price', 'self_samples'), python.losses], [8, 5, {}]);
  assert.equal(sumOf(read(t, 'main;price 4 11\nmain;ship 9 2\n'), 'price', 'self_samples'), 11);
});

test('folded output has the shares of the report, also for sources with different periods', t => {
  const files = [fileWith(t, repeat(100, i => sample(7, i, 1e6, 'cpu-clock', 'price')).join('')),
    fileWith(t, repeat(400, i => sample(8, i / 4, 25e4, 'cpu-clock', 'ship')).join(''))];
  const [first, second] = stacksOf(...files);
  assert.equal(first.count, second.count);
});

test('trace events with ids as strings, a last comma, and the totals of clang', t => {
  const span = (name, ts, dur, tid) => JSON.stringify({ph: 'X', name, ts, dur, pid: 'shop', tid});
  const result = read(t, `[${span('price', 0, 400, 'web')},${span('ship', 0, 250, 'pool')},\n]`);
  assert.deepEqual([sumOf(result, 'price'), sumOf(result, 'ship'), result.threads.length], [400, 250, 2]);
  const clang = read(t, {beginningOfTime: 1, traceEvents: [
    {ph: 'X', name: 'ExecuteCompiler', ts: 0, dur: 800, pid: 3, tid: 3},
    {ph: 'X', name: 'Total ExecuteCompiler', ts: 0, dur: 800, pid: 3, tid: 4, args: {'count': 1, 'avg ms': 0}}]});
  assert.equal(busyOf(clang), 800);
});

test('the CPU_TIME and UNMANAGED_CODE_TIME leaves of dotnet-trace are not shown as functions', t => {
  const events = [['O', 0, 0], ['O', 1, 0], ['C', 1, 3], ['O', 2, 3], ['C', 2, 5], ['C', 0, 5]].map(([type, frame, at]) => ({type, frame, at}));
  const {functions} = read(t, {
    $schema: 'https://www.speedscope.app/file-format-schema.json', exporter: 'Microsoft.Diagnostics.Tracing.TraceEvent',
    shared: {frames: ['Shop!Cart.Price()', 'CPU_TIME', 'UNMANAGED_CODE_TIME'].map(name => ({name}))},
    profiles: [{type: 'evented', name: 'Thread (9)', unit: 'milliseconds', startValue: 0, endValue: 5, events}],
  });
  assert.deepEqual(functions.map(row => row.self_us), [5000]);
});

test('a heap profile of Node.js is in bytes', t => {
  const cwd = scratch(t);
  succeed(process.execPath, ['--heap-prof', '--heap-prof-name=heap', '-e',
    'globalThis.kept = (function hoard() { const all = []; for (let i = 0; i < 4000; i++) all.push(new Array(1000).fill(i)); return all; })()'], {cwd});
  const result = report(path.join(cwd, 'heap'));
  assert.deepEqual([result.metric.name, result.metric.unit], ['inuse_space', 'bytes']);
  assertNear(sumOf(result, 'hoard', 'total'), 32e6, 16e6, 'what hoard keeps');
});

test('a truncated file gets a warning, and a file that is not a profile gets an error', t => {
  const text = repeat(20, i => sample(7, i, 1e6, 'cpu-clock', 'price')).join('');
  assert.match(read(t, text.slice(0, text.length / 2 - 20)).warnings.join(), /cut short/);
  for (const content of [Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), 'eggs 12\nred apples 4\nmilk 2\n']) {
    const {status, stderr} = exec(stackwire, ['report', fileWith(t, content)]);
    assert.equal(status, 1);
    assert.match(stderr, /not a profile|no profile/);
  }
});

test('a file whose time cannot be known says so, in the report and in a trace', t => {
  for (const content of ['main;price 3\n', sample(7, 0, 2e6, 'cycles', 'price')]) {
    const [warning] = read(t, content).warnings;
    assert.match(warning, /only the shares|no times?/i);
    const {traceEvents} = JSON.parse(succeed(stackwire, ['convert', fileWith(t, content), '-o', '-']).stdout);
    assert.ok(traceEvents.some(({args}) => args?.data?.track === 'Warnings' && args.data.name.includes(warning)));
  }
});

test('an option that can have no effect says so', t => {
  const trace = path.join(scratch(t), 'trace.json');
  const recording = exec(stackwire, ['record', '--event', 'page-faults', '-o', trace, '--', 'true']);
  assert.match(recording.stderr, /page-faults has no effect/);
  const cpuprofile = fixture(`node/${fs.readdirSync(fixture('node')).find(name => name.includes('cpuprofile'))}`);
  assert.match(succeed(stackwire, ['report', '--no-inlines', cpuprofile]).stderr, /--no-inlines has no effect/);
  assert.match(succeed(stackwire, ['report', '--symfs', '/usr', cpuprofile]).stderr, /--symfs has no effect/);
  assert.match(exec(stackwire, ['report', '--event', 'page-faults', cpuprofile]).stderr, /no metric 'page-faults'/);
  assert.match(succeed(stackwire, ['record', '--wall', '-o', trace, cpuprofile]).stderr, /--wall has no effect/);
});
