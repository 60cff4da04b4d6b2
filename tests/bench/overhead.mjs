// How much longer a fixed amount of work takes under `stackwire record` with its defaults, beside each runtime's own profiler.
// ONLY=REGEX picks rows.
import fs from 'node:fs';
import path from 'node:path';
import {report, root, stackwire} from '../e2e/support/harness.mjs';
import {RUNTIMES} from '../e2e/support/layers.mjs';
import {costs} from '../e2e/support/native.mjs';
import {cpuUnder, inBench, inRounds, median, ratioOf, run, RUNS, timesText} from './measure.mjs';

const RECORD = [stackwire, 'record', '-o', inBench('out.json'), '--'];
const PERF = ['perf', 'record', '-q', '-N', '-e', 'cpu-clock', '-F', 1000, '--call-graph', 'dwarf', '-o', inBench('live.data'), '--'];
const isWanted = name => new RegExp(process.env.ONLY ?? '', 'i').test(name);
const programOf = name => RUNTIMES.find(runtime => runtime.name === name).program;
const source = name => path.join(root, 'tests/bench/programs', name);

const python = programOf('python-newest');
const javac = programOf('java-newest').replace(/java$/, 'javac');
const java = programOf('java-newest');
run(javac, '-d', inBench('compile'), source('Compile.java'));
const compile = ['-cp', inBench('compile'), 'Compile', inBench('compiled'),
  ...fs.readdirSync(path.join(root, 'tests/workloads')).filter(name => name.endsWith('.java')).map(name => path.join(root, 'tests/workloads', name))];

/** Each program prints the seconds that its work took, so no profiler's start or file counts. */
const ROWS = [
  {work: 'Call-heavy Python', command: [python, source('calls.py'), 0], peers: {
    'profiling.sampling, 1 kHz': [python, '-m', 'profiling.sampling', 'run', '-r', '1khz', '--collapsed', '-o', inBench('python.txt'), source('calls.py'), 0],
    'perf record': [...PERF, python, source('calls.py'), 0],
  }},
  {work: 'Call-heavy Python 3.11', command: ['/usr/bin/python3', source('calls.py'), 0], peers: {
    // py-spy fails if the program ends during one of its reads.
    'py-spy, 1 kHz': ['sh', '-c', '"$@" || true', 'sh', 'py-spy', 'record', '-r', 1000, '-o', inBench('py-spy.svg'), '--', '/usr/bin/python3', source('calls.py'), 0],
    'stackwire --rate 1000': [stackwire, 'record', '--rate', 1000, '-o', inBench('full.json'), '--', '/usr/bin/python3', source('calls.py'), 0],
  }},
  {work: 'Python at a depth of 10,000', command: [python, source('calls.py'), 10_000]},
  {work: 'The TypeScript compiler', command: ['node', source('transpile.mjs')], peers: {
    '--cpu-prof': ['node', '--cpu-prof', `--cpu-prof-dir=${inBench('node')}`, '--cpu-prof-name=tsc.cpuprofile', source('transpile.mjs')],
  }},
  {work: 'javac', command: [java, ...compile], peers: {
    'Flight Recorder': [java, `-XX:StartFlightRecording=settings=profile,filename=${inBench('javac.jfr')}`, ...compile],
    'perf record': [...PERF, java, ...compile],
  }},
  {work: 'PHP', command: [programOf('php-debian'), source('calls.php')]},
  {work: 'Ruby', command: [programOf('ruby-debian'), source('calls.rb')]},
];

const took = command => () => ({seconds: Number(/took (\S+)/.exec(run(...command).stdout)[1])});

console.log(`| Work | Plain | Times as long under stackwire | Samples a second | Peers |   (${RUNS} rounds, 95% intervals)`);
for (const {work, command, peers = {}} of ROWS.filter(row => isWanted(row.work))) {
  const [plain, ours, ...theirs] = await inRounds([command, [...RECORD, ...command], ...Object.values(peers)].map(took));
  const {samples, metric} = report(inBench('out.json'));
  const others = Object.keys(peers).map((name, i) => `${name}: ${timesText(ratioOf(theirs[i], plain, 'seconds'))}`);
  console.log(`| ${work} | ${median(plain.map(({seconds}) => seconds)).toFixed(2)} s | ${timesText(ratioOf(ours, plain, 'seconds'))} | ` +
      `${Math.round(samples / (metric.total / 1e9))} | ${others.join('; ')} |`);
}

if (isWanted('sched pipe')) {
  // It runs on one core, since the time to wake another one varies severalfold in a virtual machine.
  const pipe = ['taskset', '-c', 0, 'perf', 'bench', 'sched', 'pipe', '-l', 200_000];
  const [ours, theirs] = await inRounds([RECORD, PERF].map(recorder => () => cpuUnder(recorder, pipe)));
  console.log(`perf bench sched pipe: ${timesText(ratioOf(ours, theirs, 'program'))} times its CPU time under perf record`);
}

if (isWanted('own CPU time')) {
  // samply cannot record unless kernel.perf_event_paranoid is 1 or less, so perf is the peer.
  const perf = ['sh', '-c', 'perf record -q -N -e cpu-clock -F 1000 --call-graph dwarf -o live.data -- "$@" && perf script --no-inline -i live.data >/dev/null', 'sh'];
  const [ours, theirs] = await inRounds([RECORD, perf].map(recorder => () => cpuUnder(recorder, costs('cpu', 200_000))));
  const [mine, other] = [ours, theirs].map(rows => median(rows.map(({program, recorder}) => 1000 * recorder / program)).toFixed(0));
  console.log(`own CPU time for each sample: ${mine} µs beside ${other} µs of perf record and perf script, a ratio of ${timesText(ratioOf(ours, theirs, 'recorder'))}`);
}
