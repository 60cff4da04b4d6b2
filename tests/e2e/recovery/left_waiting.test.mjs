// No runtime waits for a stackwire that is killed, suspended or idle.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {isOldNode, lacks, report, scratch, serve, stackwire, start, startTracing, until} from '../support/harness.mjs';
import {dart, node, script} from '../support/runtimes.mjs';
import {holdFor} from '../support/waiting.mjs';

/** Records in a process group of its own. `signal` reaches all of it, as a shell's `kill %1` does. */
async function recordAsJob(t, program) {
  const file = path.join(scratch(t), 'trace.json');
  const job = {};
  t.after(() => job.running.child.kill('SIGKILL'));
  const running = job.running = start(t, stackwire, ['record', '-o', file, ...program.source], {detached: true});
  await running.printed(/recording/);
  return Object.assign(running, {file, signal: name => process.kill(-running.pid, name)});
}

async function assertRuns(program, command) {
  program.child.stdin.write(`${command}\n`);
  await until(`the end of ${command}`, () => program.out.includes(`done ${command}`), 15);
}

async function assertExits(program, lastInput) {
  program.child.stdin.end(lastInput);
  await until('the exit of the program', () => program.child.exitCode !== null, 15);
  assert.equal(program.child.exitCode, 0);
}

const childrenOf = ({pid}) => fs.readdirSync(`/proc/${pid}/task`)
    .flatMap(tid => fs.readFileSync(`/proc/${pid}/task/${tid}/children`, 'utf8').split(' ')).filter(Boolean);

function isRunning(pid) {
  try {
    return !fs.readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}

for (const [signal, flags] of [['SIGKILL', []], ['SIGKILL', ['--no-dds']], ['SIGSTOP', []]]) {
  test(`Dart ${flags} ends its isolates and exits after stackwire gets ${signal}`, async t => {
    if (lacks(t, 'dart')) return;
    const vm = await dart(t, {flags});
    const recording = await recordAsJob(t, vm);
    const watchdogs = childrenOf(recording);
    recording.signal(signal);
    await assertRuns(vm, 'isolate');
    await assertExits(vm);
    if (signal === 'SIGSTOP') {
      recording.signal('SIGCONT');
      await recording.exited;
      assert.ok(report(recording.file).losses.thread_not_sampled > 0 || report(recording.file).losses.source_failed > 0);
    }
    await until('the end of the watchdog', () => !watchdogs.some(isRunning));
  });
}

const DENO = ['env', 'DENO_NO_UPDATE_CHECK=1', 'deno', 'run', '--no-config', '--allow-read'];
for (const [name, command] of [['Node.js', [process.execPath]], ['Deno', DENO]]) {
  for (const [how, lastInput] of [['at its end', ''], ['by process.exit', 'exit\n']]) {
    test(`${name} exits ${how} while stackwire is suspended`, async t => {
      if (name === 'Deno' && lacks(t, 'deno')) return;
      const program = await node(t, {file: 'exits.js', command});
      (await recordAsJob(t, program)).signal('SIGSTOP');
      await assertRuns(program, 'worker');
      await assertExits(program, lastInput);
    });
  }

  test(`a suspension of stackwire loses no samples of a ${name} that keeps running`, async t => {
    if (name === 'Deno' && lacks(t, 'deno')) return;
    const program = await node(t, {command});
    const recording = await recordAsJob(t, program);
    recording.signal('SIGSTOP');
    await holdFor(1600);
    recording.signal('SIGCONT');
    assert.equal(await recording.stop('SIGINT'), 0);
    assert.deepEqual(report(recording.file).losses, {});
  });
}

for (const flag of ['--inspect-wait', '--inspect-brk']) {
  test(`Node.js under ${flag} runs new workers between recordings, and once stackwire is killed`, async t => {
    if (isOldNode(t)) return;
    const program = start(t, process.execPath, [`${flag}=127.0.0.1:0`, script('exits.js')]);
    const [, address] = await program.printed(/ws:\/\/([^/]+)\//);
    const server = await serve(t, '--cdp', address);
    const tracing = await startTracing(t, server.page);
    await program.printed(/ready/);
    await tracing.stop();
    await assertRuns(program, 'between');
    await assertRuns(program, 'blocking');
    await startTracing(t, server.page);
    await server.stop('SIGKILL');
    await assertRuns(program, 'afterwards');
    await assertExits(program);
  });
}
