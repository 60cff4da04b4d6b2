// Memory through the server and from page faults: DevTools' Memory panel, Go's pprof, resident growth.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import CDP from 'chrome-remote-interface';
import {
  assertEstimate, assertNear, exec, lacks, measuredAgain, report, root, scratch, serve, stackwire, start, sumOf, until, workload,
} from '../support/harness.mjs';
import {sampleAllocations} from '../support/memory_panel.mjs';
import {recorded} from '../support/native.mjs';

const MIB = 1 << 20;
/** Five standard errors of the estimate for this many bytes in small blocks. */
const errorOf = bytes => 5 * Math.sqrt(bytes * MIB / 2);
const nodesOf = node => [node, ...node.children.flatMap(nodesOf)];
const bytesUnder = (head, name) => nodesOf(head).filter(node => node.callFrame.functionName === name)
    .flatMap(nodesOf).reduce((sum, node) => sum + node.selfSize, 0);

test('what a program allocated before any client came is served', {timeout: 300_000}, async t => {
  const server = await serve(t, '--memory', '--', workload('known_heap'), 20, 600);
  const [, churned] = await server.printed(/churn_small +\d+ +(\d+)/);
  assert.match(server.err, /Allocation sampling/);
  const leaked = 80 * MIB;

  await t.test("to DevTools' Memory panel", async t => {
    if (lacks(t, 'chromium')) return;
    const {rows, usedBytes} = await sampleAllocations(t, server.page, 'memory-panel-live');
    assert.equal(rows[0].name, 'leak_records');
    assert.match(rows[0].url, /known_heap\.cpp$/);
    assertNear(rows[0].selfBytes, leaked, errorOf(leaked), 'the leak');
    assertNear(usedBytes, rows[0].selfBytes, 3 * MIB, 'the size of the instance');
  });

  await t.test("to Go's pprof", t => {
    if (lacks(t, 'go')) return;
    const top = route => {
      const {stdout, stderr} = exec('go', ['tool', 'pprof', '-top', '-unit=B', '-symbolize=none', `http://127.0.0.1:${server.port}/debug/pprof/${route}`],
          {env: {...process.env, PPROF_TMPDIR: scratch(t)}});
      assert.match(stdout, /^Type: /m, stderr);
      return name => Number(new RegExp(`^ *(\\d+)B .* ${name}`, 'm').exec(stdout)?.[1] ?? 0);
    };
    const [heap, allocs, idle] = ['heap', 'allocs', 'allocs?seconds=1'].map(top);
    assertNear(heap('leak_records'), leaked, errorOf(leaked), 'the leak');
    assert.equal(heap('churn_small') + heap('build_peak'), 0);
    assert.equal(allocs('leak_records'), heap('leak_records'));
    assertNear(allocs('churn_small'), Number(churned), errorOf(Number(churned)), 'the churn');
    assert.equal(idle('leak_records') + idle('churn_small'), 0);
  });
});

test('top shows memory that was allocated in earlier intervals and is still held', async t => {
  const top = start(t, stackwire, ['top', '--memory', '--', workload('known_heap'), 4, 600]);
  await top.printed(/MiB held at most, 0 B allocated\n.*\n.*leak_records/);
});

test('without --memory, a running Python program gives its resident growth by function', async t => {
  if (lacks(t, 'python3')) return;
  const python = start(t, 'python3', [path.join(root, 'tests/workloads/known_heap.py'), 300]);
  const server = await serve(t, '--pid', python.pid);
  const refusal = await fetch(`http://127.0.0.1:${server.port}/debug/pprof/heap`);
  assert.equal(refusal.status, 404);
  assert.match(await refusal.text(), /only with --memory/);

  const client = await CDP({target: server.page, local: true});
  t.after(() => client.close());
  await client.send('HeapProfiler.startSampling');
  await until('growth in a Python function', async () => {
    const {profile: {head}} = await client.send('HeapProfiler.getSamplingProfile');
    return bytesUnder(head, 'build_peak') + bytesUnder(head, 'leak_records') > 0;
  });
  const {profile} = await client.send('HeapProfiler.stopSampling');
  assert.match(profile.head.children[0].callFrame.functionName, /resident growth/);
});

test('resident growth counts each private page once, however it was touched', t => measuredAgain(t, t => {
  const growth = report(recorded(t, '--memory', '--', workload('touches_pages')).file, '--metric', 'resident_growth');
  const mib = name => growth.functions.filter(row => row.name.includes(name)).reduce((sum, row) => sum + row.total, 0) / MIB;
  assertNear(mib('write_pages'), 64, 32, 'pages that were written');
  assertNear(mib('read_then_write'), 64, 32, 'pages that faulted twice');
  assert.equal(mib('only_read'), 0);
  assertEstimate(sumOf(growth, '(no page fault sampled)', 'self') > 32 * MIB, 'what read() has filled');
  assertNear(growth.metric.total / MIB, 256, 32, 'all growth');
}));
