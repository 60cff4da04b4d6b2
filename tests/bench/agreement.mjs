// Whether names and stacks are right: self samples beside perf report, whole stacks beside samply.
import fs from 'node:fs';
import {report} from '../e2e/harness.mjs';
import {stacksOf} from '../e2e/native.mjs';
import {inBench, nativeInputs, run} from './measure.mjs';

const percent = (part, whole) => `${(100 * part / whole).toFixed(2)}%`;
const sum = counts => counts.reduce((a, b) => a + b, 0);
/** perf keeps symbol versions, and the parameters of the function around a lambda. */
const bare = name => name.replace(/[(<@].*/, '');

function byName(rows) {
  const counts = new Map();
  for (const [name, count] of rows) counts.set(bare(name), (counts.get(bare(name)) ?? 0) + Number(count));
  return counts;
}

/** samply names nothing, so a stack is whole if it ends in a function that our whole stacks end in. */
function wholeInSamply(file, isRoot) {
  run('samply', 'import', '--save-only', '-o', inBench('samply.json'), file);
  const {libs, threads} = JSON.parse(fs.readFileSync(inBench('samply.json')));
  const roots = new Map();
  for (const {samples, stackTable, frameTable, funcTable, resourceTable} of threads) {
    for (let stack of samples.stack.filter(stack => stack !== null)) {
      while (stackTable.prefix[stack] !== null) stack = stackTable.prefix[stack];
      const frame = stackTable.frame[stack];
      const place = `${libs[resourceTable.lib[funcTable.resource[frameTable.func[frame]]]]?.path} ${frameTable.address[frame].toString(16)}`;
      roots.set(place, (roots.get(place) ?? 0) + 1);
    }
  }
  return sum([...roots].filter(([place]) => !place.startsWith('undefined') && isRoot(...place.split(' '))).map(([, count]) => count));
}

const ROOT = /^(_start|_dl_start_user|_*clone3?|__GI___clone3?|start_thread)$/;
const isRoot = (library, address) => {
  if (!fs.existsSync(library)) return false;
  const isFixed = fs.readFileSync(library).readUInt16LE(16) === 2;  // Then it is loaded at 0x400000.
  const linked = parseInt(address, 16) + (isFixed ? 0x400000 : 0);
  return ROOT.test(run('addr2line', '-fe', library, linked.toString(16)).stdout.split('\n')[0]);
};

for (const [name, file] of Object.entries(nativeInputs())) {
  const ours = report(file, '--no-inlines');
  const text = run('perf', 'report', '-i', file, '--stdio', '--no-children', '--no-inline', '-g', 'none', '-F', 'sample,sym').stdout;
  const theirs = byName([...text.matchAll(/^ +(\d+) +\[\.\] (?!0x|0{16})(.+?) *$/gm)].map(([, count, symbol]) => [symbol, count]));
  const own = byName(ours.functions.map(row => [row.name, row.self_samples]));
  const agreed = sum([...theirs].map(([symbol, count]) => Math.min(count, own.get(symbol) ?? 0)));
  const whole = sum(stacksOf(file, '--no-inlines').filter(({names}) => !names.includes('(truncated)')).map(({count}) => count));
  console.log(`| ${name} | ${percent(agreed, sum([...theirs.values()]))} | ${percent(whole, ours.samples)} | ` +
      `${percent(ours.repaired, ours.samples)} | ${percent(wholeInSamply(file, isRoot), ours.samples)} |`);
}
