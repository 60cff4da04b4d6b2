// Script frames: whether shares are true, and whether stacks are complete.
import fs from 'node:fs';
import {report, stackwire} from '../e2e/support/harness.mjs';
import {errorsOfShares, fullName, layersIn, RUNTIMES} from '../e2e/support/layers.mjs';
import {isWhole, stacksOf} from '../e2e/support/native.mjs';
import {inBench, run} from './measure.mjs';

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
