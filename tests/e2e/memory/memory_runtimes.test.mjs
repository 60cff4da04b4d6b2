// --memory on the runtimes that collect garbage. Each workload prints its true bytes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, isOldNode, lacks, measuredAgain, report, scratch, stackwire, start, succeed, sumOf, until} from '../support/harness.mjs';
import {programOf} from '../support/layers.mjs';
import {recorded} from '../support/native.mjs';
import {dart, record, script} from '../support/runtimes.mjs';

const MIB = 1 << 20;
/** The command behind a launcher, with all that it prints on standard output. */
const launched = (...command) => ['sh', '-c', '"$@" 2>&1; true', 'sh', ...command];
const codesOf = ({diagnostics}) => diagnostics.map(({code}) => code);

/** Each function is within five standard errors of its true bytes, plus what the runtime takes from malloc under it. */
function assertBytes(file, truth, prefix = '', metrics = ['alloc_space', 'peak_space', 'inuse_space']) {
  const expected = {alloc_space: truth, peak_space: {...truth, churn: 0}, inuse_space: {...truth, peak: 0, churn: 0}};
  for (const metric of metrics) {
    const result = report('--metric', metric, file);
    for (const [name, bytes] of Object.entries(expected[metric])) {
      assertNear(sumOf(result, prefix + name, 'total'), bytes, Math.max(5 * Math.sqrt(bytes * MIB / 2) + 2 * MIB, 8 * MIB), `${metric} of ${name}`);
    }
    assert.ok(!codesOf(result).includes('heap_not_collected'), result.warnings.join('\n'));
  }
}

const hasAgentThread = pid => fs.readdirSync(`/proc/${pid}/task`).some(tid => {
  try {
    return fs.readFileSync(`/proc/${pid}/task/${tid}/comm`, 'utf8') === 'stackwire\n';
  } catch {
    return false;
  }
});

test('the objects of Java', async t => {
  if (lacks(t, 'javac')) return;
  const folder = scratch(t);
  succeed('javac', ['-d', folder, script('KnownHeap.java')]);
  const waiting = ['-cp', folder, 'KnownHeap', 'wait'];

  await t.test('are sampled behind a launcher, with their classes, and nothing is printed', inner => measuredAgain(inner, inner => {
    const java = programOf(inner, 'java-newest');
    if (!java) return;
    const {file, stdout} = recorded(inner, '--memory', '--', ...launched(java, '-cp', folder, 'KnownHeap'));
    assertBytes(file, JSON.parse(stdout), 'KnownHeap.');
    assert.equal(report('--metric', 'inuse_space', '--group-by', 'label:class', file).groups[0].name, 'byte[]');
  }));

  await t.test('are sampled in a running JVM, which outlives a stackwire that is killed', inner => measuredAgain(inner, async inner => {
    const jvm = start(inner, 'java', waiting);
    await jvm.printed(/ready/);
    const killed = record(inner, '--memory', '--pid', jvm.pid);
    await killed.printed(/recording/i);
    assert.ok(hasAgentThread(jvm.pid));
    await killed.stop('SIGKILL');
    await until('the agent has switched itself off', () => !hasAgentThread(jvm.pid));

    const recording = record(inner, '--memory', '--pid', jvm.pid);
    await recording.printed(/recording/i);
    jvm.child.stdin.write('\n');
    const [truth] = await jvm.printed(/\{.*\}/);
    recording.child.kill('SIGINT');
    assertBytes(await recording.finished(), JSON.parse(truth), 'KnownHeap.');
    jvm.child.stdin.end();
    assert.deepEqual(await jvm.exited, [0, null]);
    assert.equal(jvm.out + jvm.err, `ready\n${truth}\n`);
  }));

  await t.test('get a warning in a JVM that archives its classes, which an agent would end', inner => {
    const {report: result} = recorded(inner, '--memory', '--', 'java', `-XX:ArchiveClassesAtExit=${folder}/classes.jsa`, '-version');
    assert.ok(codesOf(result).includes('objects_not_sampled'));
    assert.ok(fs.existsSync(path.join(folder, 'classes.jsa')));
  });

  await t.test('get a warning, and the JVM no signal, if it cannot be attached', async inner => {
    const jvm = start(inner, 'java', ['-XX:+DisableAttachMechanism', ...waiting]);
    await jvm.printed(/ready/);
    assert.ok(codesOf(recorded(inner, '--memory', '--pid', jvm.pid, '--duration', '0.1s').report).includes('objects_not_sampled'));
    assert.equal(jvm.out + jvm.err, 'ready\n');
  });
});

test('the objects of Node.js', async t => {
  if (isOldNode(t)) return;
  const workload = script('known_heap.cjs');

  for (const [runtime, mode] of [['node-oldest', 'worker'], ['node-newest', 'child']]) {
    await t.test(`are sampled in a ${mode} of ${runtime}, and nothing is printed`, inner => measuredAgain(inner, inner => {
      const node = programOf(inner, runtime);
      if (!node) return;
      const {file, stdout} = recorded(inner, '--memory', '--', ...launched(node, workload, mode));
      assertBytes(file, JSON.parse(stdout));
    }));
  }

  await t.test('are collected when a signal ends the program, which still dies of it', inner => measuredAgain(inner, async inner => {
    const recording = record(inner, '--memory', '--', 'sh', '-c', `"$@"; echo "status $?"`, 'sh', process.execPath, workload, 'wait');
    const [, pid] = await recording.printed(/ready (\d+)/);
    recording.child.stdin.write('\n');
    const [truth] = await recording.printed(/\{.*\}/);
    process.kill(Number(pid), 'SIGTERM');
    assertBytes(await recording.finished(), JSON.parse(truth));
    assert.match(recording.out, /status 143/);
  }));

  await t.test('leave the exit status, the listeners and the modules as they are', inner => {
    const probe = ['-e', `console.log(process.eventNames(), Object.keys(require.cache), process.getActiveResourcesInfo()); process.exit(3)`];
    const {stdout} = exec(stackwire, ['record', '--memory', '-o', path.join(scratch(inner), 'trace.json'), '--',
      'sh', '-c', '"$@"; echo $?', 'sh', process.execPath, ...probe]);
    assert.equal(stdout, `${exec(process.execPath, probe).stdout}3\n`);
  });

  await t.test('get a warning under the permission model, where the program still runs', inner => {
    const node = programOf(inner, 'node-oldest');
    if (!node) return;
    const {stdout, report: result} = recorded(inner, '--memory', '--', node, '--experimental-permission', '--print', '6 * 7');
    assert.equal(stdout, '42\n');
    assert.ok(codesOf(result).includes('objects_not_sampled'));
  });

  for (const [metric, flags] of [['inuse_space', []], ['alloc_space', ['--metric', 'alloc_space']]]) {
    await t.test(`give ${metric} over the inspector`, inner => measuredAgain(inner, async inner => {
      const node = start(inner, process.execPath, ['--inspect=127.0.0.1:0', workload, 'wait']);
      const [, address] = await node.printed(/ws:\/\/([^/]+)\//);
      await node.printed(/ready/);
      const recording = record(inner, '--memory', '--cdp', address, ...flags);
      await recording.printed(/recording/i);
      node.child.stdin.write('\n');
      const [truth] = await node.printed(/\{.*\}/);
      recording.child.kill('SIGINT');
      assertBytes(await recording.finished(), JSON.parse(truth), '', [metric]);
    }));
  }
});

test('the live bytes of Dart, by class', async t => {
  if (lacks(t, 'dart')) return;
  const vm = await dart(t, {file: 'known_heap.dart'});
  const recording = record(t, '--memory', ...vm.source);
  await recording.printed(/recording/i);
  vm.child.stdin.write('\n');
  const [, bytes] = await vm.printed(/leaked (\d+)/);
  recording.child.kill('SIGINT');
  const result = report('--metric', 'inuse_space', await recording.finished());
  assert.equal(sumOf(result, 'Leaked', 'self'), Number(bytes));
  assert.equal(sumOf(result, 'Dropped', 'self'), 0);
});
