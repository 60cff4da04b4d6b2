// The workloads that mix script and native code, and the runtimes that run them.
import fs from 'node:fs';
import path from 'node:path';
import {root, succeed, sumOf} from './harness.mjs';

/** The programs that scripts/script-runtimes has installed, the oldest and the newest of each. */
const installed = Object.fromEntries(succeed(path.join(root, 'scripts/script-runtimes'), []).stdout.trim().split('\n').map(line => line.split('=')));

export const RUNTIMES = Object.entries(installed).map(([name, program]) => {
  const file = {python: 'layers.py', node: 'layers.js', java: 'Layers.java', php: 'layers.php', ruby: 'layers.rb'}[name.split('-')[0]];
  return {name, program, source: path.join(root, 'tests/workloads', file), isJava: name.startsWith('java')};
});

/** The command that runs a runtime's workload from `folder`, into which it is copied. */
export function layersIn(folder, {program, source, isJava}, seconds) {
  const copy = path.join(folder, path.basename(source).replace('.js', '.mjs'));
  fs.copyFileSync(source, copy);
  if (isJava) succeed(installed['java-oldest'].replace(/java$/, 'javac'), [copy]);
  return [program, ...isJava ? ['-cp', folder, 'Layers'] : [copy], seconds];
}

/** Python before 3.11 has no qualified names. */
export const fullName = ({functions}, name) => functions.find(row => row.name.split(/[.#:]/).at(-1) === name && !row.name.startsWith('block '))?.name;

/** For each part, its share of the profile less its share by what the program printed, in points. */
export function errorsOfShares(result, printed) {
  const parts = [...printed.matchAll(/part (\w+) (?:cpu )?([\d.]+)/g)]
      .map(([, name, seconds]) => [Number(seconds), sumOf(result, fullName(result, name), 'total_us')]);
  const [used, sampled] = [0, 1].map(column => parts.reduce((sum, part) => sum + part[column], 0));
  return parts.map(part => 100 * (part[1] / sampled - part[0] / used));
}
