// What the benchmarks share: inputs that are made once, and runs that are timed in turn.
import fs from 'node:fs';
import path from 'node:path';
import {root, stackwire, succeed, workload} from '../e2e/support/harness.mjs';

export const RUNS = Number(process.env.RUNS ?? 5);
const folder = path.join(path.dirname(stackwire), 'bench');
fs.mkdirSync(folder, {recursive: true});
export const inBench = name => path.join(folder, name);

export const run = (program, ...args) =>
  succeed(program, args, {timeout: 0, cwd: folder, env: {...process.env, HOME: folder}});

export const median = values => [...values].sort((a, b) => a - b)[values.length >> 1];

/** Wall and CPU seconds, and peak resident MiB, of a whole process. */
export function timed(...command) {
  const start = performance.now();
  succeed('time', ['-f', '%U %S %M', '-o', inBench('time'), ...command],
      {timeout: 0, cwd: folder, env: {...process.env, HOME: folder}, stdio: ['ignore', 'ignore', 'pipe']});
  const wall = (performance.now() - start) / 1000;
  const [user, system, kib] = fs.readFileSync(inBench('time'), 'utf8').split(' ').map(Number);
  return {wall, cpu: user + system, mib: kib / 1024};
}

/** The CPU seconds of a command under a recorder, and those of the recorder. */
export function cpuUnder(recorder, command) {
  const timer = name => ['bash', '-c', `TIMEFORMAT="${name} %U %S"; time "$@"`, 'bash'];
  const {stderr} = run(...timer('all'), ...recorder, ...timer('program'), ...command);
  const [program, all] = ['program', 'all'].map(name => new RegExp(`^${name} (\\S+) (\\S+)`, 'm').exec(stderr)).map(([, user, system]) => Number(user) + Number(system));
  return {program, recorder: all - program};
}

/**
 * Calls each of `steps` in turn, `runs` times, and gives a list of results for each. Each round starts
 * with another step, since a step pays for clearing the pages that the one before has freed.
 */
export async function inRounds(steps, runs = RUNS) {
  const results = steps.map(() => []);
  for (let i = 0; i < runs; i++) {
    for (const turn of steps.keys()) {
      const n = (turn + i) % steps.length;
      results[n].push(await steps[n]());
    }
  }
  return results;
}

export const mediansOf = rows => Object.fromEntries(Object.keys(rows[0]).map(key => [key, median(rows.map(row => row[key]))]));

/** Runs `inRounds`, and gives the medians of what each step returned. */
export const inTurn = async (steps, runs) => (await inRounds(steps, runs)).map(mediansOf);

/**
 * The ratio of two steps' figures within a round, with its 95% interval: {ratio, low, high}. It is the Hodges-Lehmann
 * estimate on the logarithms, which a few disturbed rounds do not move.
 */
export function ratioOf(rows, baseRows, key) {
  const logs = rows.map((row, i) => Math.log(row[key] / baseRows[i][key]));
  const means = logs.flatMap((a, i) => logs.slice(i).map(b => (a + b) / 2)).sort((a, b) => a - b);
  const n = logs.length;
  const cut = Math.max(0, Math.floor(n * (n + 1) / 4 - 1.96 * Math.sqrt(n * (n + 1) * (2 * n + 1) / 24)));
  return {ratio: Math.exp(median(means)), low: Math.exp(means[cut]), high: Math.exp(means.at(-1 - cut))};
}

export const timesText = ({ratio, low, high}) => `${ratio.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;

export function printPair(work, ours, peerName, peer) {
  const cell = ({wall, mib}) => `${wall.toFixed(3)} s${mib ? `, ${Math.round(mib)} MiB` : ''}`;
  console.log(`| ${work} | ${cell(ours)} | ${peerName} | ${cell(peer)} | ${(peer.wall / ours.wall).toFixed(1)} |`);
}

function input(name, make) {
  if (!fs.existsSync(inBench(name))) {
    make(inBench('partial'));
    fs.renameSync(inBench('partial'), inBench(name));
  }
  return inBench(name);
}

export const largeProfile = (kind, samples) =>
  input(`${kind}-${samples}.json`, file => run('python3', path.join(root, 'tests/bench/large.py'), kind, samples, file));

export const largePprof = samples =>
  input(`pprof-${samples}.pb`, file => run('python3', path.join(root, 'tests/bench/large_pprof.py'), samples, file));

export const perfData = (name, command, unwinding = 'dwarf', rate = 4000) => input(`${name}.data`,
    file => run('perf', 'record', '-q', '-N', '-m', '16M', '-e', 'cpu-clock:u', '-F', rate, '--call-graph', unwinding, '-o', file, '--', ...command));

const NODE_WORK = `for (const end = Date.now() + 10_000; Date.now() < end;) {
  const rows = Array.from({length: 5000}, (_, i) => ({id: i, name: 'row ' + Math.sin(i)}));
  JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name ? -1 : 1).filter(row => /1.*2/.test(row.name));
}`;

export const NATIVE_WORK = {
  known_split: [workload('known_split'), '--seconds', 6.5],
  node: [process.execPath, '-e', NODE_WORK],
  compiler: ['g++', '-std=c++20', '-O2', '-S', '-o', '/dev/null', `-I${root}`, path.join(root, 'protocol/connection.cpp'), '-DSTACKWIRE_VERSION="0"'],
};

export const nativeInputs = () => Object.fromEntries(Object.entries(NATIVE_WORK).map(([name, command]) => [name, perfData(name, command)]));
