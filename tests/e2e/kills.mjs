// Kills stackwire again and again while it samples a program that checks its own streams.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {root, scratch, stackwire, start, until, workload} from './harness.mjs';

export const pythonStream = ['/usr/bin/python3', path.join(root, 'tests/workloads/stream.py')];

/** The sampler, and a program whose threads it stops. Perf events stop only Python. */
export const kStoppedPrograms = [['ptrace', [workload('streams')]], ['ptrace', pythonStream], ['perf', pythonStream]];

const statusesOf = pid => fs.readdirSync(`/proc/${pid}/task`).map(tid => fs.readFileSync(`/proc/${pid}/task/${tid}/status`, 'utf8'));
export const isLeftAlone = pid => statusesOf(pid).every(status => /State:\t[RSD][^]*TracerPid:\t0/.test(status));

/** Ends the program's input, and checks its verdict on its streams. */
export async function assertIntact(program) {
  program.child.stdin.end();
  assert.match((await program.printed(/(intact|corrupt).*\n/))[0], /^intact [1-9]/);
}

/** Every other SIGKILL goes to stackwire's whole process group, as from `timeout` or a CI runner. */
export async function assertSurvivesKills(t, sampler, [name, ...args], kills) {
  const program = start(t, name, args);
  const file = path.join(scratch(t), 'trace.json');
  let seed = 1;
  const random = () => (seed = seed * 48_271 % 2_147_483_647) / 2_147_483_647;
  let whileTraced = 0;
  for (let i = 0; i < kills; i++) {
    const recorder = start(t, stackwire, ['record', '-o', file, '--sampler', sampler, '--rate', 2000, '--pid', program.pid], {detached: true});
    await recorder.printed(/recording until/);
    await sleep(40 + 80 * random());
    assert.doesNotMatch(program.out, /corrupt/, `after ${i} kills`);
    if (!isLeftAlone(program.pid)) whileTraced++;
    process.kill(i % 2 ? -recorder.pid : recorder.pid, 'SIGKILL');
    await recorder.exited;
    await until(`a thread is left stopped or traced after ${i + 1} kills`, () => program.out || isLeftAlone(program.pid), 10);
  }
  t.diagnostic(`${whileTraced} of ${kills} kills came while a thread was traced`);
  await assertIntact(program);
}
