// The ways in which a test may wait. To wait for something to happen, poll for it with an `until` function.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';

/** Polls until `test` returns a truthy value, and returns that value. */
export async function until(what, test, seconds = 30) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
    const result = await test();
    if (result) return result;
  }
  assert.fail(`timed out: ${typeof what === 'function' ? what() : what}`);
}

/** Lets a recording that has already started run for this long. */
export const recordFor = milliseconds => sleep(milliseconds);

/** Keeps things as they are, where the length of time is the test's input, such as how long a process stays suspended. */
export const holdFor = milliseconds => sleep(milliseconds);

/** The text of /proc/ID/status, or '' if the thread has exited. */
export function statusOf(id) {
  try {
    return fs.readFileSync(`/proc/${id}/status`, 'utf8');
  } catch {
    return '';
  }
}

export const threadStatusesOf = pid => statusOf(pid) ? fs.readdirSync(`/proc/${pid}/task`).map(statusOf) : [];

/** Waits until every thread of a process is asleep, and none has run since the previous poll. */
export function untilBlocked(pid) {
  let previous;
  return until(`all threads of process ${pid} to block`, () => {
    const statuses = threadStatusesOf(pid);
    const switches = statuses.flatMap(status => status.match(/ctxt_switches:.*/g)).join();
    const hasRun = switches !== previous;
    previous = switches;
    return !hasRun && statuses.length > 0 && statuses.every(status => status.includes('State:\tS'));
  });
}

/** The CPU time that a process has used, in seconds. */
export function cpuSecondsOf(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Waits until a process has used this much more CPU time. */
export function untilCpuUsed(pid, seconds) {
  const goal = cpuSecondsOf(pid) + seconds;
  return until(`process ${pid} to use ${seconds} s of CPU time`, () => cpuSecondsOf(pid) >= goal);
}
