// What servers wait for: short waits, a runtime's locks, suspended tasks, stalls and hangs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {
  assertEstimate, assertNear, lacks, measuredAgain, report, root, scratch, screenshotPath, serve, stackwire, start, succeed, sumOf, until,
} from '../support/harness.mjs';
import {programOf, RUNTIMES} from '../support/layers.mjs';
import {recorded} from '../support/native.mjs';
import {visit} from '../support/page_driver.mjs';
import {DevTools} from '../support/panel_driver.mjs';
import {lacksPerfetto, launchConfined, open, servePerfetto} from '../support/perfetto_ui.mjs';
import {untilBlocked} from '../support/waiting.mjs';

const timeOf = rows => rows.reduce((sum, row) => sum + row.wait_us, 0);
const isIn = (row, name) => row.function.split('.').at(-1) === name;
const portOf = (name, printed) => `127.0.0.1:${new RegExp(`${name} (\\d+)`).exec(printed)[1]}`;
const plainWaits = file => succeed(stackwire, ['report', file]).stdout.split(/place and cause\n/)[1].trim().split('\n');

/** A copy of a workload that an ordinary user can read. */
function copyOf(t, name, copyName = name) {
  const copy = path.join(scratch(t), copyName);
  fs.copyFileSync(path.join(root, 'tests/workloads/waiting', name), copy);
  return copy;
}

function compiledJava(t) {
  const source = copyOf(t, 'Tasks.java');
  succeed('/usr/bin/javac', [source]);
  return ['-cp', path.dirname(source), 'Tasks'];
}

/** Compares the rows of a function with the time that the program printed, and returns the first row. */
function rowOf(rows, name, printed) {
  const own = rows.filter(row => isIn(row, name));
  const waited = 1e6 * new RegExp(`wait ${name} (\\S+)`).exec(printed)[1];
  assertNear(timeOf(own), waited, 0.15 * waited, `${name} in ${JSON.stringify(own)}`);
  return own[0];
}

/** Checks the three tasks that every runtime's workload has, and returns the row of the lock. */
function assertTasks({file, stdout}) {
  const {waits} = report(file, '--metric', 'await');
  const [order, queue, pause] = ['order', 'queue_at_till', 'take_a_break'].map(name => rowOf(waits, name, stdout));
  assert.deepEqual([order.task, order.cause, order.object], ['buyer', 'socket', portOf('supplier', stdout)]);
  assert.deepEqual([queue.task, queue.cause, pause.task, pause.cause], ['customer', 'lock', 'cashier', 'sleep']);
  assert.ok(order.line > 0 && order.url !== '');
  assert.match(plainWaits(file)[0], /task buyer in \S*order: socket/);
  if (/silent/.test(stdout)) {
    const silent = waits.filter(row => row.object === portOf('silent', stdout) && row.wait_us > 200_000);
    assert.deepEqual(silent.map(row => row.idle), [true]);
  }
  assert.ok(!report(file, '--metric', 'wait').waits.some(row => 'task' in row), "tasks are never among threads' waits");
  return queue;
}

const selfTimeWith = (file, label) => report(file, '--label', label).metric.total / 1e6;

function eachRuntime(language, name, body) {
  for (const runtime of RUNTIMES.filter(each => each.name.startsWith(language))) {
    test(`${runtime.name}: ${name}`, t => programOf(t, runtime.name) && body(t, runtime));
  }
}

for (const sampler of ['perf', 'ptrace']) {
  test(`by ${sampler}, each function has its waiting time, however short its waits are`, t => measuredAgain(t, t => {
    const {file, stdout} = recorded(t, '--sampler', sampler, '--', '/usr/bin/python3', copyOf(t, 'round_trips.py'));
    const {waits, threads} = report(file, '--metric', 'wait');
    const parent = threads.find(thread => waits.some(row => isIn(row, 'slow') && row.tid === thread.tid));
    // The program's figures include the time for which it was kept from running. That has no stack,
    // so a function's figure can include any part of it, from none to all.
    const halfKeptFromRunning = (parent.preempted_us + parent.stopped_us) / 2;
    const printed = ['quick', 'middling', 'slow'].map(name => 1e6 * new RegExp(`wait ${name} (\\S+)`).exec(stdout)[1]);
    ['quick', 'middling', 'slow'].forEach((name, i) => {
      const time = timeOf(waits.filter(row => isIn(row, name) && row.cause === 'socket'));
      // Polls blur the edges between functions that take turns as fast as these.
      assertNear(time, printed[i] - halfKeptFromRunning, (sampler === 'perf' ? 0.12 : 0.25) * printed[i] + halfKeptFromRunning, name);
    });
    assert.ok(waits.find(row => isIn(row, 'quick')).estimated_us > 0);
  }));
}

eachRuntime('python', 'asyncio tasks have their waits, causes, names and stalls', (t, {program}) => measuredAgain(t, t => {
  const recording = recorded(t, '--', program, copyOf(t, 'tasks.py'), 2.5);
  const lock = assertTasks(recording);
  assert.deepEqual([lock.object, lock.ended_by], ['till', {task: 'cashier', function: 'count_coins'}]);
  const {waits} = report(recording.file, '--metric', 'await');
  assertEstimate(timeOf(waits.filter(row => row.cause === 'ready')) > 200_000, 'take_stock keeps three tasks from running');
  const inFunction = sumOf(report(recording.file), 'take_stock', 'total_us') / 1000;
  assertNear(selfTimeWith(recording.file, 'task=manager'), inFunction, 0.1 * inFunction + 5, 'the CPU time of a task');
  const stalls = report(recording.file, '--stalls').stalls.filter(stall => stall.function === 'take_stock');
  assert.equal(stalls.length, 2);
  for (const stall of stalls) assertNear(stall.length_us, 140_000, 40_000, 'a stall');
}));

test('goroutines of a stripped program have their waits, causes and names', t => measuredAgain(t, t => {
  if (lacks(t, 'go')) return;
  const source = copyOf(t, 'tasks.go');
  const program = source.replace(/\.go$/, '');
  succeed('go', ['build', '-ldflags=-s -w', '-o', program, source], {env: {...process.env, CGO_ENABLED: '0'}});
  const recording = recorded(t, '--', program, 2.5);
  assert.equal(assertTasks(recording).ended_by, undefined, 'a mutex of Go records no holder');
  assertEstimate(selfTimeWith(recording.file, 'task=cashier') > 400);
}));

eachRuntime('java', 'monitors, locks and sleeps are told apart, and locks have holders', (t, {program}) => measuredAgain(t, t => {
  const {file, stdout} = recorded(t, '--', program, ...compiledJava(t), 3, 'threads');
  const {waits} = report(file, '--metric', 'wait');
  const described = name => (({cause, object, ended_by}) => [cause, object, ended_by?.thread])(rowOf(waits, name, stdout));
  assert.deepEqual(described('queue_at_till'), ['lock', 'ReentrantLock', 'cashier']);
  assert.deepEqual(described('queue_at_shelf'), ['lock', 'Tasks$Shelf', 'cashier']);
  assert.deepEqual(described('take_a_break'), ['sleep', undefined, undefined]);
  assert.equal(rowOf(waits, 'queue_at_till', stdout).ended_by.function, 'Tasks.count_coins');
  const lines = plainWaits(file);
  assert.match(lines[0], /buyer in Tasks.order: socket/);
  assert.match(lines.at(-1), /idle threads/);
  assert.ok(!lines.slice(0, -1).some(line => /(Finalizer|Compiler|VM ).*: (?!preempted)/.test(line)), lines.join('\n'));
}));

eachRuntime('java-newest', 'virtual threads have their waits, causes and names', (t, {program}) => measuredAgain(t, t => {
  const recording = recorded(t, '--', program, ...compiledJava(t), 3, 'virtual');
  assert.deepEqual(assertTasks(recording).ended_by, {task: 'cashier'});
  assertEstimate(selfTimeWith(recording.file, 'task=cashier') > 100);
}));

test("an event loop's poll names only a peer whose reply is outstanding, and its stalls name their functions", t => measuredAgain(t, t => {
  const node = programOf(t, 'node-oldest');
  if (!node) return;
  const {file, stdout} = recorded(t, '--', node, copyOf(t, 'loop.js', 'loop.mjs'));
  const {waits} = report(file, '--metric', 'wait');
  assert.deepEqual(waits.filter(row => !row.object?.startsWith('listening') && row.object?.endsWith(portOf('silent', stdout))), []);
  assertNear(timeOf(waits.filter(row => row.unanswered && row.object === portOf('supplier', stdout))), 500_000, 75_000, 'the answer');
  const child = waits.find(row => row.function === 'readRevision');
  assert.deepEqual([child.cause, child.idle], ['child', false]);
  const stalls = report(file, '--stalls', '--process', child.pid).stalls.filter(stall => /^(readRevision|takeStock)$/.test(stall.function));
  assert.deepEqual(stalls.map(stall => [stall.function, stall.blocked_us > 300_000]), [['readRevision', true], ['takeStock', false]]);
}));

const dumpOf = pid => JSON.parse(succeed(stackwire, ['dump', '--json', '--pid', pid]).stdout);

eachRuntime('python', 'dump names the locks, the lines and the deadlock', async (t, {program}) => {
  const source = copyOf(t, 'stuck.py');
  const running = start(t, program, [source]);
  await running.printed(/stuck/);
  await untilBlocked(running.pid);
  const {threads, deadlocks} = dumpOf(running.pid);
  assert.deepEqual(deadlocks.map(cycle => cycle.sort()), [['auditor', 'banker']]);
  assert.deepEqual(threads.slice(0, 2).map(({name, object, held_by}) => [name, object, held_by]).sort(),
      [['auditor', 'second', 'banker'], ['banker', 'second', 'auditor']]);
  const lines = fs.readFileSync(source, 'utf8').split('\n');
  for (const [name, object] of [['sell', 'shop.till'], ['restock', 'shelf']]) {
    const thread = threads.find(each => each.name === name);
    assert.deepEqual([thread.cause, thread.object, thread.held_by], ['lock', object, undefined]);
    assert.match(lines[thread.stack.find(frame => frame.name === name).line - 1], new RegExp(`${name} is stuck here`));
  }
  const text = succeed(stackwire, ['dump', '--pid', running.pid]).stdout;
  assert.match(text, /^Deadlock: /);
  assert.equal(text.match(/^ +work /gm).length, 1, 'the workers share one stack');

  const {file, stderr} = recorded(t, '--pid', running.pid, '--duration', '0.3s');
  assert.doesNotMatch(stderr + report(file).warnings, /no samples/);
  assert.ok(plainWaits(file).some(line => /sell in sell: lock shop.till/.test(line)));
});

eachRuntime('java', 'dump finds a deadlock of a monitor and a lock', async (t, {program}) => {
  const running = start(t, program, [...compiledJava(t), 1, 'deadlock']);
  await running.printed(/stuck/);
  await untilBlocked(running.pid);
  const {deadlocks, threads} = dumpOf(running.pid);
  assert.deepEqual(deadlocks.map(cycle => cycle.sort()), [['main', 'stocker']]);
  assert.deepEqual(['main', 'stocker'].map(name => threads.find(thread => thread.name === name).object), ['Tasks$Shelf[]', 'ReentrantLock']);
});

test('dump lists the tasks of a running program', async t => {
  const running = start(t, '/usr/bin/python3', ['-u', copyOf(t, 'tasks.py'), 60]);
  await running.printed(/silent \d+\n/);
  const isListening = task => task.name === 'listener' && task.object === portOf('silent', running.out);
  let tasks;
  const listener = await until(() => `the listener to connect: ${JSON.stringify(tasks)}`, () => (tasks = dumpOf(running.pid).tasks).find(isListening));
  assert.equal(listener.stack.at(-1).name, 'listener');
  assert.equal(new Set(tasks.map(task => task.name)).size, tasks.length);
});

test('a task with more frames than the limit is marked as truncated', async t => {
  const running = start(t, '/usr/bin/python3', [copyOf(t, 'deep_task.py')]);
  await running.printed(/asleep/);
  await untilBlocked(running.pid);
  const {tasks} = dumpOf(running.pid);
  const isTruncated = name => tasks.find(task => task.name === name).stack.some(frame => frame.name === '(truncated)');
  assert.deepEqual([isTruncated('deep'), isTruncated('shallow')], [true, false]);
});

test('tasks in the viewers', {timeout: 600_000}, async t => {
  if (lacksPerfetto(t)) return;
  const {file} = recorded(t, '--', '/usr/bin/python3', copyOf(t, 'tasks.py'), 2);
  const {stalls} = report(file, '--stalls');
  const order = report(file, '--metric', 'await').waits.find(row => row.task === 'buyer');
  const orderMs = order.wait_us / 1000;

  await t.test('in DevTools, busy tasks have tracks, and a stall is a long task', async () => {
    const devtools = await DevTools.inspect(t, (await serve(t, file)).port);
    await devtools.openPerformance();
    assert.ok(await devtools.start());
    await devtools.stop();
    const tracks = await devtools.tracks();
    for (const name of ['buyer', 'customer', 'manager']) assert.ok(tracks.some(track => track.name.endsWith(`Task ${name}`)), name);
    const flagged = await devtools.page.evaluate(() => globalThis.panel.getFlameChart().getMainFlameChart().timelineData()
        .entryDecorations.filter(marks => marks?.some(mark => mark.type === 'WARNING_TRIANGLE')).length);
    assert.ok(flagged >= 2 && flagged === stalls.length, `${flagged} long tasks`);
    await devtools.select('Task buyer');
    const awaited = (await devtools.bottomUp()).find(row => row.name.startsWith('(awaiting: socket'));
    await devtools.screenshot('tasks');
    assertNear(awaited.selfMs, orderMs, 0.05 * orderMs, "the buyer's wait");
  });

  await t.test('Perfetto has tracks of the tasks and of the stalls', async () => {
    const perfetto = await servePerfetto(t);
    const ui = await (await launchConfined(t, perfetto)).newPage();
    await ui.setViewport({width: 1300, height: 800});
    await ui.goto(perfetto);
    succeed(stackwire, ['convert', file, '--format', 'pftrace', '-o', `${file}.pftrace`]);
    const ask = await open(ui, `${file}.pftrace`);
    await ui.screenshot({path: screenshotPath('tasks-in-perfetto')});
    const slicesOn = track => `from slice s join track t on t.id = s.track_id where t.name like '%${track}'`;
    assertNear((await ask(`select sum(dur) / 1e6 ${slicesOn('Task buyer')} and s.name like 'order: socket%'`))[0][0], orderMs, 0.05 * orderMs, 'the wait');
    assert.deepEqual(await ask(`select count(*) ${slicesOn('Event loop stalls')}`), [[stalls.length]]);
  });

  await t.test("the page lists the tasks' waits, and folds idle tasks into one row", async () => {
    const server = await serveApi(t, [file]);
    const {id} = await server.ask('POST', 'targets/default/snapshot');
    const page = await visit(t, `${server.url}#recording=${id}`);
    await page.choose('Metric', 'await (time)');
    await page.press('Waits');
    await page.shows('.waits tbody tr', /^task buyer in ordersocket[^]*cashier in count_coins[^]*Idle tasks/);
    await page.screenshot({path: screenshotPath('tasks-on-the-page')});
    await page.press('Idle tasks');
    await page.shows('.waits tbody tr', /task listener in listener/);
  });
});
