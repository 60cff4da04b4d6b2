// How often `compare` is wrong, on a machine whose load comes and goes.
//
// COMPARISONS of each kind run one at a time, each for at most MAX_TIME. LOAD is the number of
// threads that make the load.
import fs from 'node:fs';
import os from 'node:os';
import {promisify} from 'node:util';
import {execFile} from 'node:child_process';
import {Worker} from 'node:worker_threads';
import {stackwire} from '../e2e/support/harness.mjs';
import {inBench, median, run} from './measure.mjs';

const COMPARISONS = Number(process.env.COMPARISONS ?? 100);
const MAX_TIME = process.env.MAX_TIME ?? '10s';
const LOAD = Number(process.env.LOAD ?? os.cpus().length);

fs.writeFileSync(inBench('gate.c'), `
int main(int argc, char** argv) {
  unsigned x = argc;
  for (long i = 0; i < ROUNDS; i++) x = x * 33 + (x >> 7);
  return x == 1;
}`);
const ROUNDS = {same: 30_000_000, slower: 33_000_000};
for (const [name, rounds] of Object.entries(ROUNDS)) run('gcc', '-O2', `-DROUNDS=${rounds}`, inBench('gate.c'), '-o', inBench(`gate-${name}`));

// Each thread fills memory for a while and then rests. The stretches last from 10 ms to 3 s.
const MAKE_LOAD = `
  const stretch = () => 10 * 300 ** Math.random();
  const memory = new Uint8Array(32 << 20);
  for (;;) {
    for (const end = Date.now() + stretch(); Date.now() < end;) memory.fill(end);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stretch());
  }`;
for (let i = 0; i < LOAD; i++) new Worker(MAKE_LOAD, {eval: true}).unref();

const results = {same: [], slower: []};
for (let i = 0; i < COMPARISONS; i++) {
  for (const [name, rows] of Object.entries(results)) {
    const {stdout} = await promisify(execFile)(stackwire,
        ['compare', './gate-same', `./gate-${name}`, '--json', '--top', '0', '--max-time', MAX_TIME], {cwd: inBench('')});
    rows.push({...JSON.parse(stdout), load: os.loadavg()[0]});
  }
}

for (const [name, rows] of Object.entries(results)) {
  const counts = ['slower', 'faster', 'same', 'unsure'].map(verdict => `${rows.filter(row => row.verdict === verdict).length} ${verdict}`);
  const range = (valueOf, digits = 0) => {
    const values = rows.map(valueOf);
    const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map(value => value.toFixed(digits));
    return `${middle} (${least} to ${most})`;
  };
  console.log(`${name}: ${counts.join(', ')}
  pairs ${range(row => row.runs_after)}, load average ${range(row => row.load, 1)}
  old CPU ms ${range(row => row.measures.cpu.before / 1e6)}, old wall ms ${range(row => row.measures.wall.before / 1e6)}
  change in CPU time, % ${range(row => 100 * row.measures.cpu.change, 1)}`);
}
