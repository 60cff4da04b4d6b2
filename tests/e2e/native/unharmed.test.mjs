// A program whose threads stackwire stops behaves as usual, whatever happens to stackwire.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertExecKeepsPrivileges} from '../support/blocking_calls.mjs';
import {exec, report, root, scratch, skip, stackwire, start, succeed, until} from '../support/harness.mjs';
import {assertIntact, assertSurvivesKills, isLeftAlone, kStoppedPrograms, pythonStream, stalledTransfer} from '../support/kills.mjs';
import {shape} from '../support/native.mjs';
import {recordFor, statusOf} from '../support/waiting.mjs';

const kOften = ['--sampler', 'ptrace', '--rate', 10_000];
const recordPid = (t, pid) => start(t, stackwire, ['record', '-o', path.join(scratch(t), 'trace.json'), ...kOften, '--pid', pid]);
const hasExited = pid => !/State:\t[^Z]/.test(statusOf(pid));

for (const [sampler, command] of kStoppedPrograms) {
  test(`${sampler}: ${path.basename(command[0])} keeps its streams when stackwire is killed`, t => assertSurvivesKills(t, sampler, command, 12));
}

for (const [signal, what] of [['SIGKILL', 'is killed'], ['SIGINT', 'ends its recording']]) {
  test(`a transfer returns its full byte count although stackwire ${what} halfway, and the tracer then exits`, async t => {
    const {program, recorder, tracer} = await stalledTransfer(t);
    await recorder.stop(signal);
    await assertIntact(program);
    await until('the exit of the tracer', () => hasExited(tracer), 5);
  });
}

test('a transfer returns its full byte count although the tracer is killed halfway', async t => {
  const {program, tracer} = await stalledTransfer(t);
  process.kill(tracer, 'SIGKILL');
  await until('the exit of the tracer', () => hasExited(tracer), 5);
  await assertIntact(program);
});

test('a tracer that is told to end lets a blocked transfer return the bytes written so far', async t => {
  const {program, recorder, tracer} = await stalledTransfer(t);
  await recorder.stop('SIGKILL');
  process.kill(tracer, 'SIGTERM');
  await program.printed(/a write came short, but its count is true/);
  await until('the exit of the tracer', () => hasExited(tracer), 5);
});

for (const [name, command] of [['native code', shape('handler', 60)], ['Python', pythonStream]]) {
  test(`${name} keeps running while stackwire is stopped by SIGSTOP`, async t => {
    const program = start(t, command[0], command.slice(1));
    const recorder = recordPid(t, program.pid);
    await recorder.printed(/recording until/);
    for (let i = 0; i < 20; i++) {
      await recordFor(20);
      recorder.child.kill('SIGSTOP');
      try {
        await until('the suspension', () => /State:\tT/.test(statusOf(recorder.pid)));
        await until('the release of the program', () => isLeftAlone(program.pid), 0.8);
      } finally {
        recorder.child.kill('SIGCONT');
      }
    }
    assert.equal(await recorder.stop('SIGINT'), 0);
    assert.match(recorder.err, /wrote [1-9]\d* samples/);
  });
}

test('a set-user-id program gets its privileges although a sample is taken during its exec', t => {
  if (process.getuid() !== 0) return skip(t, 'only root can make a set-user-id program of another user');
  assertExecKeepsPrivileges(t, 60);
});

test('a 32-bit program keeps its calls, and its time is counted', {skip: process.arch !== 'x64'}, t => {
  const [program, file] = ['read_zero', 'trace.json'].map(name => path.join(scratch(t), name));
  succeed('gcc', ['-m32', '-nostdlib', '-static', '-o', program, path.join(root, 'tests/workloads/read_zero_32.s')]);
  const zero = {stdio: [fs.openSync('/dev/zero'), 'pipe', 'pipe']};
  if (exec('sh', ['-c', program], zero).status !== 0) return t.skip('this kernel runs no 32-bit programs');
  succeed(stackwire, ['record', '-o', file, ...kOften, '--', program], zero);
  assert.ok(report(file).threads.find(({name}) => name === 'read_zero').busy_us > 50_000);
});
