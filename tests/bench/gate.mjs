// How often `diff --before --after --fail-above 10%` is wrong, with 5 fresh runs a side.
import fs from 'node:fs';
import {exec, stackwire} from '../e2e/harness.mjs';
import {inBench, run} from './measure.mjs';

const COMPARISONS = Number(process.env.COMPARISONS ?? 100);
fs.writeFileSync(inBench('gate.c'), `
#define STEP(name, rounds) static __attribute__((INLINING)) inline unsigned name(unsigned x) { \\
  for (long i = 0; i < (rounds); i++) x = x * 33 + (x >> 7); return x; }
STEP(parse, 60000000L) STEP(layout, 30000000L + EXTRA) STEP(paint, 30000000L)
int main(int argc, char** argv) { return paint(layout(parse(argc))) == 1; }`);
const BUILDS = {base: ['noinline', 0], same: ['noinline', 0], inlined: ['always_inline', 0], slower: ['noinline', 30_000_000]};
for (const [name, [inlining, extra]] of Object.entries(BUILDS)) {
  // Without debug information, inlined functions really vanish from the profile.
  run('gcc', '-O2', '-w', `-DINLINING=${inlining}`, `-DEXTRA=${extra}`, inBench('gate.c'), '-o', inBench(`gate-${name}`));
}

function runsOf(name) {
  run(stackwire, 'record', '--runs', 5, '-o', inBench(`${name}.json`), '--', inBench(`gate-${name}`));
  return [1, 2, 3, 4, 5].map(i => inBench(`${name}-${i}.json`));
}

const tallies = {same: {}, inlined: {}, slower: {}};
for (let i = 0; i < COMPARISONS; i++) {
  const before = runsOf('base');
  for (const [name, tally] of Object.entries(tallies)) {
    const {status, stdout} = exec(stackwire, ['diff', '--json', '--fail-above', '10%', '--before', ...before, '--after', ...runsOf(name)]);
    const {verdict, functions} = JSON.parse(stdout);
    const outcome = status === 1 ? `failed, with ${functions[0].name} first` : `passed as ${verdict}`;
    tally[outcome] = (tally[outcome] ?? 0) + 1;
  }
}
console.log(tallies);
