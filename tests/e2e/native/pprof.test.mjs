// Compares how stackwire and `go tool pprof` read each other's files.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {assertNear, commandPidOf, exec, fixture, lacks, measuredAgain, report, root, scratch, stackwire, succeed, sumOf} from '../support/harness.mjs';
import {costs} from '../support/native.mjs';
import {untilCpuUsed} from '../support/waiting.mjs';

/** What `go tool pprof -top` says of each function: {name: [flat, cumulative]}. */
function goTop(file, ...options) {
  const {stdout} = succeed('go', ['tool', 'pprof', '-top', '-nodefraction=0', '-symbolize=none', ...options, file]);
  const rows = stdout.matchAll(/^ *([\d.]+)\w* +\S+% +\S+% +([\d.]+)\w* +\S+% +(.+?)( \((partial-)?inline\))?$/gm);
  return Object.fromEntries([...rows].map(([, flat, total, name]) => [name, [Number(flat), Number(total)]]));
}

function assertSameAsGo(file, ours) {
  const samples = goTop(file, '-sample_index=samples');
  const times = goTop(file, '-unit=us');
  const single = ours.functions.filter(row => ours.functions.filter(other => other.name === row.name).length === 1);
  assert.ok(single.length > 1);
  for (const row of single) {
    assert.deepEqual(samples[row.name], [row.self_samples, row.total_samples], row.name);
    assertNear(times[row.name][0], row.self_us, 1, `the self time of ${row.name}`);
    assertNear(times[row.name][1], row.total_us, 1, `the total time of ${row.name}`);
  }
}

test("Go's pprof finds our totals and labels", t => {
  if (lacks(t, 'go')) return;
  const dart = fixture('dart/split-usertags.json.gz');
  const output = path.join(scratch(t), 'out.pb.gz');
  succeed(stackwire, ['convert', dart, '--format', 'pprof', '-o', output]);
  assertSameAsGo(output, report(dart));
  assert.equal(goTop(output, '-sample_index=samples', '-tagfocus=user_tag=parse').warm[0],
      sumOf(report(dart, '--user-tag', 'parse'), 'warm', 'self_samples'));
});

test("Go's profiles give the same pprof output after a conversion by stackwire", async t => {
  if (lacks(t, 'go')) return;
  const folder = scratch(t);
  const program = path.join(folder, 'profiles');
  succeed('go', ['build', '-o', program, path.join(root, 'tests/workloads/profiles.go')]);
  succeed(program, [folder]);
  const original = kind => path.join(folder, `${kind}.pprof`);
  const pprof = (file, ...options) => succeed('go', ['tool', 'pprof', '-nodefraction=0', ...options, file]).stdout;

  for (const kind of ['cpu', 'heap', 'block', 'mutex']) {
    await t.test(kind, () => {
      const [direct, trace, byTrace] = ['direct.pprof', 'trace.json', 'by-trace.pprof'].map(name => path.join(folder, name));
      succeed(stackwire, ['convert', original(kind), '--format', 'pprof', '-o', direct]);
      succeed(stackwire, ['convert', original(kind), '-o', trace]);
      succeed(stackwire, ['convert', trace, '--format', 'pprof', '-o', byTrace]);
      const views = [['-top'], ['-top', '-sample_index=0'], ['-top', '-addresses'], ['-tags'], ['-list', 'main\\.']];
      for (const view of views) {
        const before = pprof(original(kind), ...view);
        if (view[0] === '-top') assert.match(before, /main\./);
        assert.equal(pprof(direct, ...view), before, view.join(' '));
        assert.equal(pprof(byTrace, ...view), before, `${view.join(' ')}, by way of a trace`);
      }
    });
  }

  await t.test('the report has Go\'s numbers, in their units', () => {
    assertSameAsGo(original('cpu'), report(original('cpu')));
    const heap = report(original('heap'), '--metric', 'alloc_space');
    assert.equal(heap.metric.unit, 'bytes');
    assert.equal(sumOf(heap, 'main.keep', 'self_us'), 0);
    assert.equal(sumOf(heap, 'main.keep', 'self'), goTop(original('heap'), '-alloc_space', '-unit=B')['main.keep'][0]);
    const routes = report(original('cpu'), '--group-by', 'label:route').groups.map(group => group.name);
    assert.ok(routes.includes('/cart') && routes.includes('/home'), routes.join());
    const refused = exec(stackwire, ['diff', original('cpu'), original('heap')]);
    assert.notEqual(refused.status, 0);
    assert.match(refused.stderr, /nanoseconds.*bytes/);
  });
});

test('a scrape leaves out the earlier samples that --keep holds', t => measuredAgain(t, async t => {
  const server = await serveApi(t, ['--keep', '30s', '--', ...costs('cpu', 1e7)]);
  await untilCpuUsed(await commandPidOf(server.url), 1.5);
  const input = Buffer.from(await (await server.fetch('debug/pprof/profile?seconds=1')).arrayBuffer());
  const {metric} = JSON.parse(succeed(stackwire, ['report', '--json', '-'], {input}).stdout);
  assertNear(metric.total / 1e9, 0.8, 0.25, 'the CPU seconds of one thread in a second');
}));
