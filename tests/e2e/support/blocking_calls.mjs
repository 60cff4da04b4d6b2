// Compares a program's blocking calls with and without a recording.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {succeed, workload} from './harness.mjs';
import {recorded, unprivileged} from './native.mjs';

/** How long each call that is timed waits. The others only have their results compared. */
const WAIT_MS = 300;
/** The delay that is allowed for a busy machine. A timeout that signals have restarted is 500 ms late. */
const LATE_MS = 150;

const rowsOf = stdout => new Map(stdout.trim().split('\n').map(line => line.split(' '))
    .map(([name, result, errno, ms]) => [name, {outcome: `${result} ${errno}`, ms: Number(ms)}]));

const unprofiled = new Map();

/**
 * Records `command` with the flags, and returns the result of `recorded`. The command prints a line
 * "NAME RESULT ERRNO MILLISECONDS" for each call, and a name that starts with "timed-" marks a wait.
 */
export function assertCallsUnchanged(t, flags, command = [workload('blocking_calls')]) {
  const key = command.join(' ');
  if (!unprofiled.has(key)) unprofiled.set(key, rowsOf(succeed(command[0], command.slice(1)).stdout));
  const recording = recorded(t, ...flags, '--', ...command);
  const rows = rowsOf(recording.stdout);
  assert.ok(rows.size > 0 && recording.report.samples > 0);
  assert.deepEqual([...rows.keys()].sort(), [...unprofiled.get(key).keys()].sort());
  const changes = [];
  for (const [name, alone] of unprofiled.get(key)) {
    const {outcome, ms} = rows.get(name);
    if (outcome !== alone.outcome) changes.push(`${name} gave ${outcome}, not ${alone.outcome}`);
    if (name.startsWith('timed-') && (ms < WAIT_MS - 5 || ms > alone.ms + LATE_MS)) {
      changes.push(`${name} took ${ms} ms, not ${alone.ms}`);
    }
  }
  assert.deepEqual(changes, []);
  return recording;
}

/** Records, as an ordinary user, a program that starts a set-user-id program `times` times. The caller must be root. */
export function assertExecKeepsPrivileges(t, times) {
  const user = unprivileged(t);
  const program = path.join(user.cwd, 'exec_privileged');
  for (const file of [program, `${program}-copy`]) fs.copyFileSync(workload('exec_privileged'), file);
  fs.chownSync(`${program}-copy`, user.uid - 1, user.uid - 1);
  fs.chmodSync(`${program}-copy`, 0o4755);
  const {stdout, stderr} = succeed('./stackwire', ['record', '-o', 'trace.json', '--sampler', 'ptrace', '--rate', 10_000, '--', program, times], user);
  assert.equal(stdout, `privileged ${times}\n`);
  assert.doesNotMatch(stderr, /without its set-user-id/);
}
