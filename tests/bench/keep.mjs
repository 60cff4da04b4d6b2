#!/usr/bin/env node
// Resident memory of `serve --keep 5s` on known_split, beside a `record` of the same process, which
// keeps everything. Usage: node tests/bench/keep.mjs [SECONDS]. Fails if the first grows by 3%.
import {spawn} from 'node:child_process';
import {setTimeout as sleep} from 'node:timers/promises';
import {residentMiB} from '../e2e/support/churn.mjs';
import {stackwire, workload} from '../e2e/support/harness.mjs';

const seconds = Number(process.argv[2] ?? 180);
const steps = 12;
const run = (program, ...args) => spawn(program, args.map(String), {stdio: 'ignore'});

const program = run(workload('known_split'), '--seconds', seconds + 10);
const keeper = run(stackwire, 'serve', '--port', 0, '--keep', '5s', '--pid', program.pid);
const recorder = run(stackwire, 'record', '-o', '/dev/null', '--pid', program.pid);
try {
  const rows = [];
  for (let step = 1; step <= steps; step++) {
    await sleep(seconds * 1000 / steps);
    rows.push({seconds: step * seconds / steps, keep: residentMiB(keeper), record: residentMiB(recorder)});
  }
  console.table(rows.map(row => ({...row, keep: row.keep.toFixed(1), record: row.record.toFixed(1)})));
  const growth = column => Math.max(...rows.map(row => row[column])) / rows[0][column];
  console.log(`peak over first reading: --keep ${growth('keep').toFixed(2)}, record ${growth('record').toFixed(2)}`);
  process.exitCode = growth('keep') < 1.03 ? 0 : 1;
} finally {
  for (const child of [keeper, recorder, program]) child.kill('SIGKILL');
}
