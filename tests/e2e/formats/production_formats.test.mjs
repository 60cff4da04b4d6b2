// Java Flight Recorder files compared with the JDK's own reader, and memory profiles in DevTools' Memory panel.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {launch} from '../support/frontend.mjs';
import {assertNear, exec, fixture, lacks, report, root, scratch, screenshotPath, stackwire, succeed, sumOf, until} from '../support/harness.mjs';
import {programOf, RUNTIMES} from '../support/layers.mjs';

const tally = (rows, keyOf, amountOf) => rows.reduce((sums, row) => ({...sums, [keyOf(row)]: (sums[keyOf(row)] ?? 0) + amountOf(row)}), {});
/** The name of a generated class ends in numbers that differ in each run. */
const className = ({name}) => name.replace(/(?<=\$\$Lambda)\b.*|[+./]0x[0-9a-f]{8}.*/, '').replaceAll('/', '.');
const METRICS = {
  cpu: ['ExecutionSample'], native_samples: ['NativeMethodSample'], alloc_space: ['ObjectAllocationSample'],
  wait: ['JavaMonitorEnter', 'JavaMonitorWait', 'ThreadPark', 'ThreadSleep'],
};

for (const {name, program: java} of RUNTIMES.filter(runtime => runtime.name.startsWith('java'))) {
  test(`a flight recording of ${name} has the counts of jfr print`, t => {
    if (!programOf(t, name)) return;
    const jfr = path.join(path.dirname(fs.realpathSync(java)), 'jfr');
    const file = path.join(scratch(t), 'bank.jfr');
    succeed(java, [`-XX:StartFlightRecording=filename=${file},settings=profile`, path.join(root, 'tests/workloads/Bank.java')]);
    assert.ok(/Chunks: (\d+)/.exec(succeed(jfr, ['summary', file]).stdout)[1] > 2);
    const {events} = JSON.parse(succeed(jfr, ['print', '--json', '--stack-depth', 1, '--events', Object.values(METRICS).flat().join(), file]).stdout).recording;
    for (const [metric, types] of Object.entries(METRICS)) {
      const printed = events.filter(({type}) => types.includes(type.slice(4))).map(({values}) => values);
      const result = report(file, '--metric', metric);
      const innermost = ({stackTrace}) => stackTrace?.frames.map(({method}) => `${className(method.type)}.${method.name}`)[0] ?? '(no stack)';
      assert.ok(printed.length > 0, metric);
      assert.deepEqual(tally(result.functions.filter(row => row.self_samples), row => row.name, row => row.self_samples), tally(printed, innermost, () => 1));
      // An event of a thread that is just starting can have none.
      const threadOf = event => (event.sampledThread ?? event.eventThread)?.javaName;
      assert.deepEqual(tally(result.threads.filter(row => row.samples && row.name), row => row.name, row => row.samples), tally(printed.filter(threadOf), threadOf, () => 1));
      if (metric === 'alloc_space') assert.equal(result.metric.total, printed.reduce((sum, {weight}) => sum + weight, 0));
      if (metric === 'wait') assertNear(result.metric.total / 1e9, printed.reduce((sum, {duration}) => sum + parseFloat(duration.slice(2)), 0), 0.001, 'the seconds waited');
    }
    assert.ok(report(file, '--metric', 'wait').waits.some(({cause, function: place}) => cause === 'lock' && place === 'Bank.serve'));

    const bytes = fs.readFileSync(file);
    bytes.write('????', 8);  // The size of the first chunk.
    fs.writeFileSync(`${file}.damaged`, bytes);
    const damaged = report(`${file}.damaged`);
    assert.deepEqual(damaged.losses, {bad_record: 1});
    assert.ok(damaged.samples > 0, 'the chunks after a damaged one are read');

    fs.truncateSync(file, fs.statSync(file).size - 100);
    const cut = report(file);
    assert.ok(cut.losses.input_cut_short === 1 && sumOf(cut, 'Bank.count', 'total') > 0);
  });
}

test('a metric in bytes opens in the Memory panel, and reads back without loss', async t => {
  if (lacks(t, 'chromium')) return;
  const [heap, file] = [fixture('go/heap.pprof'), path.join(scratch(t), 'go.heapprofile')];
  succeed(stackwire, ['convert', heap, '--metric', 'alloc_space', '-o', file]);
  const sizes = ({functions}) => tally(functions, row => row.name, row => row.total);
  const expected = report(heap, '--metric', 'alloc_space');
  assert.deepEqual(sizes(report(file)), sizes(expected));
  assert.match(exec(stackwire, ['convert', heap, '--metric', 'alloc_objects', '-o', file]).stderr, /alloc_objects is not in bytes/);

  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto('devtools://devtools/bundled/js_app.html?panel=heap-profiler');
  await (await page.waitForSelector('>>> input[type=file]')).uploadFile(file);
  const [top] = expected.functions;
  const share = `${(100 * top.self / expected.metric.total).toFixed(2)}`;
  await until(`${top.name} with ${share}%`, async () => {
    await page.locator('>>> .profile-sidebar-tree-item').click();
    return (await page.$$eval('>>> tr', rows => rows.map(row => row.textContent))).some(row => row.includes(top.name) && row.includes(share));
  });
  await page.screenshot({path: screenshotPath('memory-panel')});
});
