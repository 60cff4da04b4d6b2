// Whether the busiest script functions of real programs are those of each runtime's usual profiler.
import fs from 'node:fs';
import path from 'node:path';
import {report, root, stackwire} from '../e2e/support/harness.mjs';
import {RUNTIMES} from '../e2e/support/layers.mjs';
import {stacksOf} from '../e2e/support/native.mjs';
import {inBench, run} from './measure.mjs';

/** The peers know no native frames, so a sample goes to its innermost script function. They show collections apart. */
function shares(file, flags, isScript) {
  const kinds = new Map(report(file, ...flags).functions.map(row => [row.name, row]));
  const counts = new Map();
  for (const {names, count} of stacksOf(file, ...flags)) {
    const name = names.map(each => each.replace(/ \(.*\)$|_\[.\]$/, '')).findLast(each => kinds.has(each) && isScript(kinds.get(each)));
    if (name && !names.includes('(garbage collector)')) counts.set(name, (counts.get(name) ?? 0) + count);
  }
  const total = [...counts.values()].reduce((a, b) => a + b, 0);
  return [...counts].map(([name, count]) => [name, 100 * count / total]);
}

function compare(work, peer, theirFile, {flags = [], shorten = name => name} = {}) {
  const [ours, theirs] = [shares(inBench('out.json'), flags, row => row.kind === 'script'), shares(theirFile, [], row => row.kind !== 'label' && row.kind !== 'gc' && !row.name.startsWith('('))].map(rows => {
    const merged = new Map();
    for (const [name, share] of rows) merged.set(shorten(name), (merged.get(shorten(name)) ?? 0) + share);
    return new Map([...merged].sort((a, b) => b[1] - a[1]));
  });
  const [ourTop, theirTop] = [ours, theirs].map(map => [...map.keys()].slice(0, 10));
  const rows = [...new Set([...theirTop, ...ourTop])].map(name => ({name, ours: ours.get(name) ?? 0, [peer]: theirs.get(name) ?? 0}));
  console.table(rows.map(row => ({...row, ours: row.ours.toFixed(1), [peer]: row[peer].toFixed(1)})));
  const worst = Math.max(...rows.map(row => Math.abs(row.ours - row[peer])));
  console.log(`| ${work} | ${peer} | ${ourTop.filter(name => theirTop.includes(name)).length} | ${worst.toFixed(1)} |`);
}

const RECORD = [stackwire, 'record', '-o', inBench('out.json'), '--'];

// The tests of json.tool start short processes, whose beginnings py-spy misses.
const PYTHON = ['/usr/bin/python3', '-m', 'test', '--ignore', 'TestTool', ...Array(16).fill('test_json')];
run(...RECORD, ...PYTHON);
run('sh', '-c', '"$@" || true', 'sh', 'py-spy', 'record', '--function', '-r', 250, '-f', 'raw', '-o', inBench('py-spy.txt'), '--', ...PYTHON);
// py-spy leaves out the class.
compare('test_json', 'py-spy', inBench('py-spy.txt'), {shorten: name => name.split('.').at(-1)});

// These two peers sample the very run that stackwire records.
run(...RECORD, 'node', '--cpu-prof', '--cpu-prof-name=tsc.cpuprofile', path.join(root, 'node_modules/typescript/bin/tsc'),
    '--noEmit', '--target', 'es2022', '--lib', 'es2022,dom', '--typeRoots', inBench('none'), path.join(root, 'node_modules/typescript/lib/typescript.d.ts'));
compare('tsc', '--cpu-prof', inBench('tsc.cpuprofile'));

const jdk = path.dirname(path.dirname(fs.realpathSync(RUNTIMES.find(({name}) => name === 'java-newest').program)));
run(path.join(jdk, 'bin/jar'), 'xf', path.join(jdk, 'lib/src.zip'), 'jdk.compiler');
const sources = fs.readdirSync(inBench('jdk.compiler'), {recursive: true}).filter(name => /(?<!module-info)\.java$/.test(name));
run(...RECORD, path.join(jdk, 'bin/javac'), '-J-XX:StartFlightRecording=filename=javac.jfr,jdk.ExecutionSample#period=2ms', '-J-XX:+UnlockDiagnosticVMOptions', '-J-XX:+DebugNonSafepoints',
    '--patch-module', 'jdk.compiler=jdk.compiler', '-d', 'classes', ...sources.map(name => path.join('jdk.compiler', name)));
compare('javac', 'JFR', inBench('javac.jfr'));
