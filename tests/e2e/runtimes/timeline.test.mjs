// Several runtimes in one recording, and the flight recorder.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {
  assertEstimate, assertNear, lacks, measuredAgain, panel, report, reportOf, scratch, serve, stackwire, start, startTracing, sumOf, until, workload,
} from '../support/harness.mjs';
import {dart, eventsOf, headerOf, node, record, samplesIn} from '../support/runtimes.mjs';
import {recordFor} from '../support/waiting.mjs';

/** Its six busy threads would otherwise leave a browser too little of the CPU. */
const knownSplit = t => start(t, 'nice', [workload('known_split'), '--seconds', 120, '--depth', 4]);

test('Dart, Node and native code lie on one timeline', async t => {
  if (lacks(t, 'dart', 'chromium')) return;
  const [vm, js] = [await dart(t), await node(t)];
  const native = knownSplit(t);
  const sources = [...vm.source, ...js.source, '--pid', native.pid];

  await t.test('in a file, where a process that is sampled twice has both sets of tracks', async t => {
    const file = await record(t, ...sources, '--pid', js.pid, '--duration', '1.5s').finished();
    const hot = report(file, '--metric', 'wall').functions.filter(row => row.name === 'hot').map(row => path.basename(row.url));
    assert.ok(hot.includes('split.dart') && hot.includes('split.js'), `${hot}`);
    assert.ok(sumOf(report(file, '--metric', 'cpu'), 'hot_60') > 0);
    const names = eventsOf(file).filter(event => event.name === 'process_name').map(event => event.args.stackwire)
        .filter(process => Number(process?.id) === js.pid).map(process => process.name);
    assert.equal(new Set(names).size, 2, `${names}`);
  });

  await t.test('in the panel', async t => {
    const server = await serve(t, ...sources);
    const {threads} = await panel(t, 'runtimes', server.page, '--seconds', 1.5);
    for (const [pid, name] of [[vm.pid, 'hot'], [js.pid, 'hot'], [native.pid, 'hot_60']]) {
      assert.ok(threads.some(thread => thread.pid === pid && thread.topSelf.some(row => row.name === name)),
          `${name} of ${pid} in ${JSON.stringify(threads)}`);
    }
  });
});

// V8's own sampling thread often waits for a CPU, so about one measurement in three misses the bound. This test therefore gets
// more attempts than others.
test('two runtimes that take turns alternate in the trace, with edges within 5 ms', t => measuredAgain(t, async t => {
  if (lacks(t, 'dart')) return;
  const js = await node(t, {file: 'turns.js'});
  const vm = await dart(t, {file: 'turns.dart', args: [(await js.printed(/ready on (\d+)/))[1]]});
  const events = eventsOf(await record(t, ...vm.source, ...js.source, '--duration', '3s').finished());
  const turnsOf = program => [...program.out.matchAll(/turn (\d+) (\d+)\n/g)].map(match => match.slice(1).map(Number));
  await until('a turn after the recording', () => [js, vm].every(program => turnsOf(program).at(-1)?.[1] > headerOf(events).end));

  const {ts: from} = events.find(event => event.name === 'TracingStartedInBrowser');
  const bursts = [];
  for (const [program, name] of [[js, 'nodeTurn'], [vm, 'dartTurn']]) {
    const samples = samplesIn(events, name);
    for (const [start, end] of turnsOf(program).filter(([start, end]) => start > from && end < headerOf(events).end)) {
      // These samples are nearer to this turn than to the program's other turns.
      const own = samples.filter(([time]) => time > start - 40_000 && time < end + 40_000);
      if (own.length > 0) bursts.push({name, start: own[0][0], errors: [own[0][0] - start, own.at(-1)[1] - end]});
    }
  }
  bursts.sort((a, b) => a.start - b.start);
  assertEstimate(bursts.length > 15, `${bursts.length} bursts`);
  assertEstimate(bursts.every((burst, i) => burst.name !== bursts[i + 1]?.name), JSON.stringify(bursts));

  // No delay of a sampler can put a sample before the work began. Only a wrong clock can.
  assert.deepEqual(bursts.filter(burst => burst.errors[0] < -2000), []);
  // The scheduler may hold a sampler up for a moment, which moves the two edges around it.
  for (const name of ['nodeTurn', 'dartTurn']) {
    const errors = bursts.filter(burst => burst.name === name).flatMap(burst => burst.errors).map(Math.abs).sort((a, b) => a - b);
    const within = errors.filter(error => error <= 5000).length;
    t.diagnostic(`${name}: ${within} of ${errors.length} edges within 5 ms; median ${errors[errors.length >> 1]} us, worst ${errors.at(-1)} us`);
    assertEstimate(within >= errors.length - 2, `${name}: ${errors}`);
    assertEstimate(errors[errors.length >> 1] <= 1500, `${name}: ${errors}`);
  }
}, 8));

test('--keep starts a recording in the past, and SIGUSR1 writes that time to a file', async t => {
  const js = await node(t);
  const folder = scratch(t);
  const server = start(t, stackwire, ['serve', '--port', 0, '--keep', '3s', ...js.source], {cwd: folder});
  const [, browser] = await server.printed(/listening on (ws:\S+)\n/);
  await recordFor(2200);
  js.child.stdin.write('brief\n');
  await js.printed(/done brief/);

  server.child.kill('SIGUSR1');
  const [, name] = await server.printed(/wrote the last .* to (\S+)\n/);
  assert.deepEqual(fs.readdirSync(folder), [name]);
  const written = report(path.join(folder, name));
  assert.ok(sumOf(written, 'briefWork', 'total_samples') > 20);
  assertNear(written.span_us, 3_000_000, 300_000, 'the kept time');

  const {events} = await (await startTracing(t, browser)).stop();
  assert.ok(sumOf(reportOf(events), 'briefWork', 'total_samples') > 20);
});

test('a native process that is suspended or killed keeps its samples', async t => {
  const programs = [knownSplit(t), knownSplit(t)];
  const server = await serve(t, ...programs.flatMap(program => ['--pid', program.pid]));
  const tracing = await startTracing(t, server.page);
  await recordFor(600);
  programs[0].child.kill('SIGSTOP');
  programs[1].child.kill('SIGKILL');
  await recordFor(300);
  const {threads} = reportOf((await tracing.stop()).events);
  programs[0].child.kill('SIGKILL');
  for (const {pid} of programs) assert.ok(threads.some(thread => thread.pid === pid && thread.samples > 0));
});
