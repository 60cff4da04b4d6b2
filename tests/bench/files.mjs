// Converting files: beside perf script, on one core, without huge pages, and at ten times the size.
// convert.mjs has the comparisons with samply, Node.js and a baseline.
import fs from 'node:fs';
import {report, stackwire, workload} from '../e2e/support/harness.mjs';
import {inBench, inTurn, largeProfile, nativeInputs, perfData, printPair, run, timed} from './measure.mjs';

const convert = (...args) => () => timed(stackwire, 'convert', ...args, '-o', inBench('out.json'));

/** Huge pages are refused to a process, and to what it executes, after prctl(PR_SET_THP_DISABLE). */
const withHugePages = (allowed, file) => () => timed('python3', '-c',
    `import ctypes, os, sys; ctypes.CDLL(None).prctl(41, ${Number(!allowed)}, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])`,
    stackwire, 'convert', file, '-o', inBench('out.json'));

for (const [name, file] of Object.entries(nativeInputs())) {
  const [names, inlines, oneCore, perf] = await inTurn([
    convert(file, '--no-inlines'), convert(file),
    () => timed('taskset', '-c', 0, stackwire, 'convert', file, '-o', inBench('out.json')),
    () => timed('perf', 'script', '--no-inline', '-i', file)]);
  const work = `${name}, ${report(file).samples} samples, ${Math.round(fs.statSync(file).size / 1e6)} MB`;
  printPair(`${work}, \`--no-inlines\``, names, 'perf script', perf);
  printPair(`${name}, with inlines`, inlines, 'on one core', oneCore);
}

for (const [kind, samples] of [['hermes', 1e6], ['cpuprofile', 5e6]]) {
  const file = largeProfile(kind, samples);
  const [huge, small] = await inTurn([withHugePages(true, file), withHugePages(false, file)]);
  printPair(`${kind}, ${samples} samples`, huge, 'without huge pages', small);
}

const [ours, tree, numbers, standard] = JSON.parse(run(workload('write_events'), largeProfile('hermes', 1e6)).stdout);
printPair('writing trace events', {wall: ours}, 'nlohmann/json', {wall: tree});
printPair('printing the node ids of its samples', {wall: numbers}, 'std::to_chars', {wall: standard});

for (const [name, small, large] of [
  ['hermes', largeProfile('hermes', 1e5), largeProfile('hermes', 1e6)],
  ['cpuprofile', largeProfile('cpuprofile', 5e5), largeProfile('cpuprofile', 5e6)],
  ['perf.data', perfData('known_split-tenth', [workload('known_split'), '--seconds', 0.65]), nativeInputs().known_split]]) {
  const [one, ten] = await inTurn([convert(small), convert(large)]);
  console.log(`${name} at ten times the samples: ${(ten.wall / one.wall).toFixed(1)} times the time, ${(ten.mib / one.mib).toFixed(1)} times the memory`);
}
