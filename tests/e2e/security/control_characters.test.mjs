// No name in a profile can command a terminal, or reorder the text on it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {exec, lacks, report, scratch, stackwire, succeed} from '../support/harness.mjs';

const CONTROLS = '\u202a\u202e\u2066\u2069\u200f\u061c\u2028\u0085\u009b\x7f\x1b';
const NAME = `größe${CONTROLS}名`;
const assertPlain = (text, what) => {
  assert.deepEqual([...CONTROLS].filter(control => text.includes(control)), [], what);
  assert.match(text, /größe\\u202a\\u202e.*名/, what);
};

function profileIn(folder) {
  const source = path.join(folder, 'app.js');
  fs.writeFileSync(source, `// ${NAME}\n`);
  const frame = {functionName: NAME, url: `file://${source}`, lineNumber: 0};
  const file = path.join(folder, 'app.cpuprofile');
  fs.writeFileSync(file, JSON.stringify({
    nodes: [{id: 1, callFrame: {functionName: '(root)'}, children: [2]},
      {id: 2, callFrame: frame, positionTicks: [{line: 1, ticks: 2}]}],
    samples: [2, 2], timeDeltas: [1000, 1000], startTime: 0, endTime: 3000}));
  return file;
}

test('tables, JSON and messages escape control characters, and JSON still has the name', t => {
  const file = profileIn(scratch(t));
  for (const args of [['report', file], ['report', file, '--json'], ['report', file, '--lines', 'größe'],
    ['report', file, '--callers', 'größe'], ['diff', file, file, '--json'], ['report', NAME]]) {
    const {stdout, stderr} = exec(stackwire, args);
    assertPlain(stdout + stderr, args.join(' '));
  }
  assert.equal(report(file).functions[0].name, NAME);
});

test('a lone C1 byte is escaped, also after a letter that is not ASCII', t => {
  const file = path.join(scratch(t), 'stacks');
  fs.writeFileSync(file, Buffer.concat([Buffer.from('main;é'), Buffer.from([0x9b]), Buffer.from('2J 3\n')]));
  assert.ok(!succeed(stackwire, ['report', file], {encoding: 'buffer'}).stdout.includes(0x9b));
});

test('a profile that is converted onto a terminal has its control characters escaped', t => {
  if (lacks(t, 'script')) return;
  const command = `${stackwire} convert ${profileIn(scratch(t))} --format folded -o -`;
  assertPlain(succeed('script', ['-qec', command, '/dev/null']).stdout, command);
  assert.ok(succeed('sh', ['-c', command]).stdout.includes('\u202e'), 'a pipe gets the name itself');
});
