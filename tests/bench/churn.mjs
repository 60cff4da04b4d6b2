#!/usr/bin/env node
// Resident memory of `serve --keep 5s` on short-lived binaries, and on a Node.js that keeps compiling.
// Usage: node tests/bench/churn.mjs [SECONDS]. Fails if either grows by 5% in the second half.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';
import {residentMiB, shortLivedBinaries} from '../e2e/support/churn.mjs';
import {stackwire} from '../e2e/support/harness.mjs';
import {inBench} from './measure.mjs';

const seconds = Number(process.argv[2] ?? 600);
const steps = 10;
const folder = fs.mkdtempSync(inBench('churn-'));

const COMPILING = `process.on('SIGTERM', () => { fs.rmSync('/tmp/perf-' + process.pid + '.map'); process.exit(); });
  let version = 0;
  setInterval(() => {
    const compiled = new Function('return function generated' + version++ + '(x) { for (let i = 0; i < 1e4; i++) x += Math.sqrt(i); return x; }')();
    for (const end = performance.now() + 2; performance.now() < end;) compiled(0);
  }, 20);`;

const servers = Object.entries({
  binaries: shortLivedBinaries(folder, 0.05),
  jit: [process.execPath, '--perf-basic-prof', '--no-logfile-per-isolate', `--logfile=${folder}/v8.log`, '-e', COMPILING],
}).map(([name, command]) => [name, spawn(stackwire, ['serve', '--port', '0', '--keep', '5s', '--', ...command], {stdio: 'ignore'})]);
try {
  const rows = [];
  for (let step = 1; step <= steps; step++) {
    await sleep(seconds * 1000 / steps);
    rows.push({seconds: step * seconds / steps, ...Object.fromEntries(servers.map(([name, server]) => [name, Number(residentMiB(server).toFixed(1))]))});
  }
  console.table(rows);
  for (const [name] of servers) {
    const peak = part => Math.max(...part.map(row => row[name]));
    const growth = peak(rows) / peak(rows.slice(0, steps / 2));
    console.log(`${name}: peak over that of the first half: ${growth.toFixed(2)}`);
    if (growth >= 1.05) process.exitCode = 1;
  }
} finally {
  await Promise.all(servers.map(([, server]) => server.kill() && once(server, 'exit')));
  fs.rmSync(folder, {recursive: true, maxRetries: 5});
}
