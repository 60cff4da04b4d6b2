// The workloads that mix script and native code, and the runtimes that run them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {assertEstimate, report, root, skip, succeed, sumOf} from './harness.mjs';
import {isWhole, stacksOf, stacksWith} from './native.mjs';

/** The programs that scripts/script-runtimes has installed, the oldest and the newest of each. */
const installed = Object.fromEntries(succeed(path.join(root, 'scripts/script-runtimes'), []).stdout.trim().split('\n').map(line => line.split('=')));

export const RUNTIMES = Object.entries(installed).map(([name, program]) => {
  const file = {python: 'layers.py', node: 'layers.js', java: 'Layers.java', php: 'layers.php', ruby: 'layers.rb'}[name.split('-')[0]];
  return {name, program, source: path.join(root, 'tests/workloads', file), isJava: name.startsWith('java')};
});

/** The program of a runtime such as "node-oldest". If it is not installed, this skips the test and returns null. */
export function programOf(t, name) {
  if (fs.existsSync(installed[name])) return installed[name];
  skip(t, `${installed[name]} is not installed`);
  return null;
}

/** The command that runs a runtime's workload from `folder`, into which it is copied. */
export function layersIn(folder, {program, source, isJava}, seconds) {
  const copy = path.join(folder, path.basename(source).replace('.js', '.mjs'));
  fs.copyFileSync(source, copy);
  if (isJava) succeed(installed['java-oldest'].replace(/java$/, 'javac'), [copy]);
  return [program, ...isJava ? ['-cp', folder, 'Layers'] : [copy], seconds];
}

/** Python before 3.11 has no qualified names. */
export const fullName = ({functions}, name) => functions.find(row => row.name.split(/[.#:]/).at(-1) === name && !row.name.startsWith('block '))?.name;

/** For each part, its share of the profile minus the share that the program measured, in percentage points. */
export function errorsOfShares(result, printed) {
  const parts = [...printed.matchAll(/part (\w+) (?:cpu )?([\d.]+)/g)]
      .map(([, name, seconds]) => [Number(seconds), sumOf(result, fullName(result, name), 'total_us')]);
  const [used, sampled] = [0, 1].map(column => parts.reduce((sum, part) => sum + part[column], 0));
  return parts.map(part => 100 * (part[1] / sampled - part[0] / used));
}

const countOf = stacks => stacks.reduce((sum, {count}) => sum + count, 0);
/** Folded stacks give a script function's place after its name. */
export const bareStacksOf = file => stacksOf(file).map(({names, count}) => ({names: names.map(name => name.replace(/ \(\S+\)$|_\[.\]$/, '')), count}));

export function assertBusiestLine(file, name, source) {
  const [{line}] = report(file, '--lines', name).lines.sort((a, b) => b.self - a.self);
  assertEstimate(fs.readFileSync(source, 'utf8').split('\n')[line - 1].includes('The busy line'), `the busiest line of ${name} is ${line}`);
}

/** Checks the stacks, lines and thread names in a recording of a runtime's workload, and returns its report. */
export function assertLayers(file, {source, name: runtime}) {
  const result = report(file);
  const stacks = bareStacksOf(file);
  const [run, native, callback, weigh, script] = ['run', 'in_native', 'in_callback', 'weigh', 'in_script'].map(name => fullName(result, name));
  const parts = [script, native, callback].flatMap(name => stacksWith(stacks, name));
  const sound = parts.filter(stack => isWhole(stack) && stack.names.some(name => /\brun$/.test(name)));
  assertEstimate(countOf(sound) >= 0.97 * countOf(parts), `${countOf(sound)} of ${countOf(parts)} reach ${run} and the root`);

  const kindOf = new Map(result.functions.map(row => [row.name, row.kind]));
  assertEstimate(countOf(stacksWith(stacks, native).filter(({names}) => kindOf.get(names.at(-1)) === 'native')) > 0.5 * countOf(stacksWith(stacks, native)));
  for (const {names} of stacksWith(stacks, weigh).filter(stack => isWhole(stack) && !stack.names.includes('(unread script frame)'))) {
    const between = names.slice(names.indexOf(callback), names.indexOf(weigh));
    assert.ok(between.some(name => kindOf.get(name) === 'native') && !names.includes(script), `${names}`);
  }
  assertEstimate(!result.functions.some(row => /_PyEval_EvalFrame|Builtins_InterpreterEntry|JavaCalls::/.test(row.name) && row.total > result.metric.total / 20));

  assertBusiestLine(file, script, source);
  if (/^(python|java)/.test(runtime)) assert.ok(result.threads.some(({name}) => name === 'a-worker-with-a-long-name'));
  return result;
}
