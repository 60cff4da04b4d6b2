#!/usr/bin/env node
// Checks the `perfetto` output of profiles: it breaks none of the importer's rules, and each
// function's slices have the self time that the report gives it.
//
//   node slices.mjs STACKWIRE FILE...        exit status 0: all agree
import {execFileSync} from 'node:child_process';
import {check} from './rules.mjs';

const [stackwire, ...files] = process.argv.slice(2);
const run = (...args) => JSON.parse(execFileSync(stackwire, args, {maxBuffer: 1 << 30, stdio: 'pipe'}));

/** For each name, its self time and how many ends of slices went into that. */
function selfTimes(events) {
  const times = new Map(), open = new Map();
  const add = (name, time) => {
    const {self = 0, ends = 0} = times.get(name) ?? {};
    times.set(name, {self: self + time, ends: ends + 2});
  };
  for (const slice of events.filter(({ph, cat}) => ph === 'X' && cat !== 'stackwire.track')) {
    const callers = open.get(slice.tid) ?? [];
    while (callers.length && callers.at(-1).ts + callers.at(-1).dur <= slice.ts) callers.pop();
    add(slice.name, slice.dur);
    if (callers.length) add(callers.at(-1).name, -slice.dur);
    callers.push(slice);
    open.set(slice.tid, callers);
  }
  return times;
}

for (const file of files) {
  const {traceEvents} = run('convert', file, '--format', 'perfetto', '-o', '-');
  const {slices, broken} = check(traceEvents);
  const times = selfTimes(traceEvents), reported = new Map();
  for (const {name, self_us} of run('report', '--json', file).functions) {
    reported.set(name || '(anonymous)', [...reported.get(name || '(anonymous)') ?? [], self_us]);
  }
  let worst = 0;
  for (const name of new Set([...times.keys(), ...reported.keys()])) {
    const {self = 0, ends = 0} = times.get(name) ?? {};
    const rows = reported.get(name) ?? [];
    const error = Math.abs(self - rows.reduce((sum, time) => sum + time, 0));
    // Each end of a slice, and each row of the report, is rounded to a microsecond.
    if (error > (ends + rows.length + 1) / 2) broken.push(`${name} is off by ${error} us`);
    worst = Math.max(worst, error);
  }
  console.log(JSON.stringify({file, slices, worst_us: worst, broken}));
  if (broken.length) process.exitCode = 1;
}
