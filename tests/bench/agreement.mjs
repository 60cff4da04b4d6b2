// Whether shares and stacks are right: beside perf report, perf script and samply.
import fs from 'node:fs';
import {report, stackwire} from '../e2e/support/harness.mjs';
import {isWhole, knownSplit, stacksOf} from '../e2e/support/native.mjs';
import {inBench, NATIVE_WORK, nativeInputs, perfData, run} from './measure.mjs';

const percent = (part, whole) => `${(100 * part / whole).toFixed(2)}%`;
const sum = counts => counts.reduce((a, b) => a + b, 0);
/** perf keeps symbol versions, and the parameters of the function around a lambda. */
const bare = name => name.replace(/@.*|\((?!anonymous).*/, '').replace(/<.*>/, '');

function byName(rows) {
  const counts = new Map();
  for (const [name, count] of rows) counts.set(bare(name), (counts.get(bare(name)) ?? 0) + Number(count));
  return counts;
}

/** samply does not symbolize, so a stack counts as complete if addr2line names its outermost frame as a root. */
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

/** Of the stacks that perf script unwinds to their root, those that have all the same frames here. */
function sameStacks(file) {
  // Neither side's spelling of a function that has no name is compared.
  const keyOf = names => names.map(name => /^\[|\+0x/.test(name) ? '?' : bare(name)).join(';');
  const left = new Map();
  for (const {names, count} of stacksOf(file, '--no-inlines')) {
    const key = keyOf(names.filter(name => !name.startsWith('thread (')));
    left.set(key, (left.get(key) ?? 0) + count);
  }
  run('sh', '-c', `perf script -i ${file} --no-inline --max-stack 1024 -F ip,sym >${inBench('stacks.txt')}`);
  const theirs = fs.readFileSync(inBench('stacks.txt'), 'latin1').split('\n\n')
      .map(chain => [...chain.matchAll(/^\s+[0-9a-f]+ (.+)$/gm)].map(([, name]) => name).reverse()).filter(names => ROOT.test(names[0]));
  const agreed = theirs.map(keyOf).filter(key => left.get(key) > 0 && left.set(key, left.get(key) - 1));
  return percent(agreed.length, theirs.length);
}

console.log('| Event | Functions above 1% | Worst self, off by points | Worst total |');
for (const [event, ...command] of [
  ['cpu-clock', ...knownSplit(2)], ['page-faults', 'node', '-e', 'for (let i = 0; i < 40; i++) require("zlib").gzipSync(Buffer.alloc(8 << 20, i))'],
  ['page-faults', '/usr/bin/python3', '-c', 'import json; json.loads(json.dumps([{str(i): [i] * 9} for i in range(1000000)]))'],
  ['context-switches', 'perf', 'bench', 'sched', 'messaging', '-t', '-g', 1, '-l', 2000],
]) {
  const file = inBench('event.data');
  run('perf', 'record', '-q', '-e', event, '-F', 2000, '--call-graph', 'dwarf,32768', '-o', file, '--', ...command);
  const {metric, functions} = JSON.parse(run(stackwire, 'report', '--json', '--no-inlines', file).stdout);
  const [self, total] = ['self', 'total'].map(column => byName(functions.map(row => [row.name, 100 * row[column] / metric.total])));
  const text = run('perf', 'report', '-i', file, '--stdio', '--children', '--no-inline', '--max-stack', 1024, '-g', 'none', '--sort', 'sym').stdout;
  const rows = [...text.matchAll(/^ +([\d.]+)% +([\d.]+)% +\[.\] (?!0x|0{16}|0xf)(.+?) *$/gm)];
  const [theirTotal, theirSelf] = [1, 2].map(column => byName(rows.map(row => [row[3], row[column]])));
  const large = [...theirTotal.keys()].filter(name => theirTotal.get(name) > 1);
  const worst = (own, theirs) => large.map(name => [Math.abs((own.get(name) ?? 0) - theirs.get(name)), name]).sort((a, b) => b[0] - a[0])[0];
  console.log(`| ${event}, ${command[0].split('/').at(-1)} | ${large.length} | ${[worst(self, theirSelf), worst(total, theirTotal)].map(([off, name]) => `${off.toFixed(2)} (${name})`).join(' | ')} |`);
}

console.log('| Recording | Self samples | Stacks | Whole | Without the repaired | Whole in samply |');
for (const [name, file] of Object.entries(nativeInputs())) {
  const ours = report(file, '--no-inlines');
  const text = run('perf', 'report', '-i', file, '--stdio', '--no-children', '--no-inline', '-g', 'none', '-F', 'sample,sym').stdout;
  const theirs = byName([...text.matchAll(/^ +(\d+) +\[\.\] (?!0x|0{16})(.+?) *$/gm)].map(([, count, symbol]) => [symbol, count]));
  const own = byName(ours.functions.map(row => [row.name, row.self_samples]));
  const agreed = sum([...theirs].map(([symbol, count]) => Math.min(count, own.get(symbol) ?? 0)));
  const whole = sum(stacksOf(file, '--no-inlines').filter(({names}) => !names.includes('(truncated)')).map(({count}) => count));
  console.log(`| ${name} | ${percent(agreed, sum([...theirs.values()]))} | ${sameStacks(file)} | ${percent(whole, ours.samples)} | ` +
      `${percent(whole - ours.repaired, ours.samples)} | ${percent(wholeInSamply(file, isRoot), ours.samples)} |`);
}

/** A copy of a DWARF perf.data whose samples say that no more than `bytes` of each stack were copied. */
function withShorterCopies(file, bytes) {
  const SAMPLE = 9;
  const data = fs.readFileSync(file);
  const [start, size] = [40, 48].map(at => Number(data.readBigUInt64LE(at)));
  for (let at = start, end; at < start + size; at = end) {
    end = at + data.readUInt16LE(at + 6);
    // The number of bytes that were copied comes last, but for the sample's data source.
    if (data.readUInt32LE(at) === SAMPLE && end - at > bytes) data.writeUInt32LE(Math.min(data.readUInt32LE(end - 16), bytes), end - 16);
  }
  fs.writeFileSync(inBench('shorter.data'), data);
  return inBench('shorter.data');
}

console.log('| Program | Whole with the defaults | Repaired | Repaired at 8 KiB | Of those, wrong |');
for (const [name, command] of Object.entries(NATIVE_WORK)) {
  run(stackwire, 'record', '-o', inBench('out.json'), '--', ...command);
  const live = report(inBench('out.json'));
  const large = perfData(`${name}-large`, command, 'dwarf,65000', 500);
  const short = withShorterCopies(large, 8192);
  const truth = new Map(stacksOf(large).map(({names, count}) => [names.join(), count]));
  const wrong = sum(stacksOf(short).filter(isWhole).map(({names, count}) => Math.max(count - (truth.get(names.join()) ?? 0), 0)));
  console.log(`| ${name} | ${percent(live.samples - live.truncated, live.samples)} | ${live.repaired} | ${report(short).repaired} | ${wrong} |`);
}
