// The time and memory of `stackwire convert`, beside samply and Node.js, with 95% intervals.
// BASELINE may name another stackwire to compare with. ONLY is a pattern that chooses rows.
import fs from 'node:fs';
import {stackwire} from '../e2e/support/harness.mjs';
import {inBench, inRounds, largePprof, largeProfile, mediansOf, nativeInputs, ratioOf, timed, timesText} from './measure.mjs';

const {BASELINE, ONLY = ''} = process.env;
const builds = BASELINE ? [stackwire, BASELINE] : [stackwire];
const isWanted = name => new RegExp(ONLY).test(name);
const megabytes = file => `${(fs.statSync(file).size / 1e6).toFixed(1)} MB`;

/** Removing a large file takes a while, and is not a part of the next step's work. */
const writing = (...command) => () => {
  fs.rmSync(inBench('out.json'), {force: true});
  return timed(...command, '-o', inBench('out.json'));
};

function cell(rows) {
  const {wall, cpu, mib} = mediansOf(rows);
  return `${wall.toFixed(3)} s, ${cpu.toFixed(2)} s of CPU, ${Math.round(mib)} MiB`;
}

const overBaseline = (ours, baseline) => baseline
  ? `${cell(baseline)} | ${timesText(ratioOf(ours, baseline, 'wall'))} | ${timesText(ratioOf(ours, baseline, 'mib'))}` : '| |';

async function compare(name, file, peerName, peerStep, optionSets = [[]]) {
  const steps = optionSets.flatMap(options => builds.map(build => writing(build, 'convert', file, ...options)));
  await peerStep();  // This brings the file into the page cache.
  const [peer, ...results] = await inRounds([peerStep, ...steps]);
  for (const options of optionSets) {
    const [ours, baseline] = results.splice(0, builds.length);
    console.log(`| ${[name, megabytes(file), ...options].join(', ')} | ${cell(ours)} | ${peerName}: ${cell(peer)} | ` +
        `${timesText(ratioOf(peer, ours, 'wall'))} | ${overBaseline(ours, baseline)} |`);
  }
}

console.log('| Input | stackwire | Peer | Times as fast | Baseline | Time over baseline | Memory over baseline |\n|---|---|---|---|---|---|---|');

for (const [name, file] of Object.entries(nativeInputs())) {
  if (isWanted(name)) await compare(name, file, 'samply', writing('samply', 'import', '--save-only', file), [[], ['--no-inlines']]);
}

for (const [kind, samples] of [['hermes', 1e6], ['cpuprofile', 5e6]]) {
  if (!isWanted(kind)) continue;
  const file = largeProfile(kind, samples);
  await compare(`${kind} of ${samples} samples`, file, 'JSON.parse',
      () => timed(process.execPath, '-e', 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))', file));
}

if (isWanted('pprof')) {
  // The trace of the larger file has 900 MB, so it is not written to disk.
  const [small, large] = [largePprof(28_000), largePprof(280_000)];
  const [tenth, ours, baseline] = await inRounds([[stackwire, small], ...builds.map(build => [build, large])]
      .map(([build, file]) => () => timed(build, 'convert', file, '-o', '/dev/null')));
  console.log(`| pprof, ${megabytes(large)} | ${cell(ours)} | a tenth of it: ${cell(tenth)} | ` +
      `takes ${timesText(ratioOf(ours, tenth, 'wall'))} times as long | ${overBaseline(ours, baseline)} |`);
}
