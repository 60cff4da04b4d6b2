// Kills stackwire again and again while it samples a program that checks its own streams.
import assert from 'node:assert/strict';
import path from 'node:path';
import {root, scratch, stackwire, start, until, workload} from './harness.mjs';
import {recordFor, statusOf, threadStatusesOf} from './waiting.mjs';

export const pythonStream = ['/usr/bin/python3', path.join(root, 'tests/workloads/stream.py')];

/** The sampler, and a program whose threads it stops. Perf events stop only Python. */
export const kStoppedPrograms = [['ptrace', [workload('streams')]], ['ptrace', pythonStream], ['perf', pythonStream]];

export const isLeftAlone = pid => !threadStatusesOf(pid).some(status => /State:\t[tT]|TracerPid:\t[1-9]/.test(status));

/** The pid of the process that is tracing one of this one's threads, if any is. */
export function tracerOf(pid) {
  const thread = threadStatusesOf(pid).map(status => /TracerPid:\t([1-9]\d*)/.exec(status)?.[1]).find(Boolean);
  return thread && Number(/Tgid:\t(\d+)/.exec(statusOf(thread))?.[1]);
}

/** A program whose `write` is blocked halfway while it is being finished, its recorder, and the tracer. */
export async function stalledTransfer(t) {
  const program = start(t, workload('streams'), ['stall']);
  const recorder = start(t, stackwire, ['record', '-o', path.join(scratch(t), 'trace.json'), '--sampler', 'ptrace', '--rate', 5000, '--pid', program.pid]);
  await program.printed(/stalled/);
  return {program, recorder, tracer: tracerOf(program.pid)};
}

/** Ends the program's input, and asserts that it reports its streams as intact. */
export async function assertIntact(program) {
  program.child.stdin.end();
  assert.match((await program.printed(/(intact|corrupt).*\n/))[0], /^intact [1-9]/);
}

/**
 * Every other SIGKILL goes to stackwire's whole process group, as from `timeout` or a CI runner. Python
 * copes with a short count as long as it is true, so there a busy tracer is killed too, as by `docker kill`.
 */
export async function assertSurvivesKills(t, sampler, [name, ...args], kills) {
  const program = start(t, name, args);
  const file = path.join(scratch(t), 'trace.json');
  let seed = 1;
  const random = () => (seed = seed * 48_271 % 2_147_483_647) / 2_147_483_647;
  let whileTraced = 0;
  for (let i = 0; i < kills; i++) {
    const recorder = start(t, stackwire, ['record', '-o', file, '--sampler', sampler, '--rate', 2000, '--pid', program.pid], {detached: true});
    await recorder.printed(/recording until/);
    await recordFor(40 + 80 * random());
    assert.doesNotMatch(program.out, /corrupt/, `after ${i} kills`);
    const tracer = tracerOf(program.pid);
    if (tracer) whileTraced++;
    if (tracer && name === pythonStream[0]) process.kill(tracer, 'SIGKILL');
    process.kill(i % 2 ? -recorder.pid : recorder.pid, 'SIGKILL');
    await recorder.exited;
    await until(`a thread is left stopped or traced after ${i + 1} kills`, () => program.out || isLeftAlone(program.pid), 10);
  }
  t.diagnostic(`${whileTraced} of ${kills} kills came while a thread was traced`);
  await assertIntact(program);
}
