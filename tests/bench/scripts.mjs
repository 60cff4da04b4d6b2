// Script frames: whether shares are true, whether stacks are whole, and what the program pays.
import fs from 'node:fs';
import {report, stackwire} from '../e2e/support/harness.mjs';
import {errorsOfShares, fullName, layersIn, RUNTIMES} from '../e2e/support/layers.mjs';
import {isWhole, stacksOf} from '../e2e/support/native.mjs';
import {inBench, inTurn, run} from './measure.mjs';

const file = inBench('out.json');
const folder = inBench('layers');
fs.mkdirSync(folder, {recursive: true});
const countOf = stacks => stacks.reduce((sum, {count}) => sum + count, 0);

console.log('| Runtime | Worst share, off by points | Whole stacks |');
for (const runtime of RUNTIMES) {
  const {stdout} = run(stackwire, 'record', '-o', file, '--', ...layersIn(folder, runtime, 10));
  const result = report(file);
  const parts = ['in_script', 'in_native', 'in_callback'].map(name => fullName(result, name));
  const stacks = stacksOf(file).filter(({names}) => names.includes('(truncated)') || parts.some(part => names.includes(part)));
  const worst = Math.max(...errorsOfShares(result, stdout).map(Math.abs));
  console.log(`| ${runtime.name} | ${worst.toFixed(1)} | ${(100 * countOf(stacks.filter(isWhole)) / countOf(stacks)).toFixed(1)}% |`);
}

/** Each does a fixed amount of work that is full of calls, and prints the seconds that it took. */
const PYTHON = ['/usr/bin/python3', '-c', `import ast, difflib, time
tree = ast.parse(open(difflib.__file__).read()); start = time.monotonic()
for _ in range(150): ast.unparse(tree)
print("took", time.monotonic() - start)`];
const NODE = ['-e', `const ts = require('typescript'), text = require('fs').readFileSync(require.resolve('eslint/package.json').replace('package.json', 'lib/linter/linter.js'), 'utf8');
const start = performance.now(); for (let i = 0; i < 40; i++) ts.transpile(text); console.log('took', (performance.now() - start) / 1000)`];
const RECORD = [stackwire, 'record', '-o', file, '--'];
const took = command => () => ({seconds: Number(/took (\S+)/.exec(run(...command).stdout)[1])});

console.log('| Work | Slower under stackwire | Peer | Slower under it |');
for (const [work, peer, ...commands] of [
  ['Python, ast.unparse', 'py-spy --native', PYTHON, [...RECORD, ...PYTHON], ['sh', '-c', '"$@" || true', 'sh', 'py-spy', 'record', '--native', '-r', 400, '-o', inBench('py-spy.svg'), '--', ...PYTHON]],
  ['Node.js, TypeScript', '--cpu-prof', ['node', ...NODE], [...RECORD, 'node', ...NODE], ['node', '--cpu-prof', `--cpu-prof-dir=${folder}`, ...NODE]],
]) {
  const [alone, ...under] = await inTurn(commands.map(took));
  const [ours, theirs] = under.map(({seconds}) => `${(100 * (seconds / alone.seconds - 1)).toFixed(1)}%`);
  console.log(`| ${work} | ${ours} | ${peer} | ${theirs} |`);
}
