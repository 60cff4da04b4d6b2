// Helpers for the tests of native sampling.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {assertNear, report, scratch, stackwire, succeed, sumOf, workload} from './harness.mjs';

export const knownSplit = seconds => [workload('known_split'), '--seconds', seconds];
export const shape = (name, seconds) => [workload('shapes'), name, seconds];
/** About 10 µs of work a round. */
export const costs = (kind, rounds, parkedThreads = 0) => [workload('costs'), kind, rounds, parkedThreads];
/** The seconds that `costs` printed: {wall, cpu}. */
export function secondsIn(stdout) {
  const [, wall, cpu] = /wall (\S+) cpu (\S+)/.exec(stdout).map(Number);
  return {wall, cpu};
}

/** Runs `stackwire record` to its end: {file, stdout, stderr, report}. */
export function recorded(t, ...args) {
  const file = path.join(scratch(t), 'trace.json');
  const {stdout, stderr} = succeed(stackwire, ['record', '-o', file, ...args]);
  return {file, stdout, stderr, report: report(file)};
}

/** {names, count} for each stack of a profile, outermost first. */
export function stacksOf(...args) {
  const {stdout} = succeed(stackwire, ['convert', ...args, '--format', 'folded', '-o', '-']);
  return stdout.split('\n').map(line => /^([^#].*) (\d+)$/.exec(line)).filter(Boolean)
      .map(([, names, count]) => ({names: names.split(';'), count: Number(count)}));
}

/** The stacks that have this function. There must be some. */
export function stacksWith(stacks, name) {
  const found = stacks.filter(({names}) => names.includes(name));
  assert.ok(found.length > 0, `no stack has ${name}`);
  return found;
}

export const isWhole = ({names}) => !names.includes('(truncated)');

/** `timeOf` gives a function's self time, in any unit. */
export function assertKnownSplit(t, timeOf, points = 5) {
  const times = ['hot_60', 'warm_30', 'cool_10'].map(name => timeOf(name));
  const shares = times.map(time => 100 * time / (times[0] + times[1] + times[2]));
  t.diagnostic(`split: ${shares.map(share => share.toFixed(1)).join(' : ')}`);
  [60, 30, 10].forEach((share, i) => assertNear(shares[i], share, points, 'a share of the split'));
}

export const selfTimesOf = result => name => sumOf(result, name);

/** Compares each busy thread of known_split with the CPU time that it printed. */
export function assertCpuTimes(t, {threads}, printed, share) {
  const used = [...printed.matchAll(/thread (\w+) +cpu ([\d.]+)/g)].filter(([, name]) => name !== 'sleeper');
  assert.equal(used.length, 6);
  const ratios = used.map(([, name, seconds]) => threads.find(thread => thread.name === name).busy_us / 1e6 / seconds);
  t.diagnostic(`busy time over CPU time: ${ratios.map(ratio => ratio.toFixed(3)).join(' ')}`);
  for (const ratio of ratios) assertNear(ratio, 1, share, 'busy time over CPU time');
}

/** Copies of the programs that a user who is not root can run, and the options that run them so. */
export function unprivileged(t) {
  const cwd = scratch(t);
  fs.chmodSync(cwd, 0o777);
  for (const program of [stackwire, ...['costs', 'known_split', 'shapes', 'waits', 'waits_with_frame_pointers', 'without_perf'].map(workload)]) {
    fs.copyFileSync(program, path.join(cwd, path.basename(program)));
  }
  const nobody = 65534;
  return process.getuid() === 0 ? {cwd, uid: nobody, gid: nobody} : {cwd};
}

/** `stackwire record` as a user who is not root. */
export function recordAsUser(t, ...args) {
  const user = unprivileged(t);
  const {stdout} = succeed('./stackwire', ['record', '-o', 'trace.json', ...args], user);
  return {stdout, file: path.join(user.cwd, 'trace.json')};
}
