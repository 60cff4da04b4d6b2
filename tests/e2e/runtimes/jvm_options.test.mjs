// HotSpot's DebugNonSafepoints, which stackwire sets only in the JVMs that it has started.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertEstimate, lacks, measuredAgain, root, scratch, serve, start, succeed, sumOf} from '../support/harness.mjs';
import {recorded} from '../support/native.mjs';

const isWarned = ({warnings}) => warnings.some(text => text.includes('DebugNonSafepoints'));

test('the inlined methods of a JVM', async t => {
  if (lacks(t, 'javac')) return;
  const folder = scratch(t);
  for (const file of ['Stacks.java', 'Layers.java']) fs.copyFileSync(path.join(root, 'tests/workloads', file), path.join(folder, file));
  succeed('javac', ['Stacks.java', 'Layers.java'], {cwd: folder});
  const layers = ['sh', '-c', `echo "pid $$"; exec java -cp ${folder} Layers 30`];
  const attachedTo = async running => {
    const [, pid] = await running.printed(/pid (\d+)\nready/);
    return recorded(t, '--pid', pid, '--duration', '0.3s').report;
  };

  await t.test('have their own time behind a launcher, and nothing is printed', t => measuredAgain(t, t => {
    const {report, stdout, stderr} = recorded(t, '--duration', '2s', '--', 'sh', '-c', `java -cp ${folder} Stacks tiers; true`);
    assertEstimate(sumOf(report, 'Stacks.step') > sumOf(report, 'Stacks.spin'), JSON.stringify(report.functions.slice(0, 5)));
    assert.ok(!isWarned(report));
    const [beforeSummary] = stderr.split('stackwire: wrote');
    assert.deepEqual((stdout + beforeSummary).split('\n').filter(line => line && !line.startsWith('stackwire: ')), []);
  }));

  await t.test('need no warning if a server started the JVM before the recording', async inner => {
    assert.ok(!isWarned(await attachedTo(await serve(inner, '--', ...layers))));
  });

  await t.test('get a warning if it was started by someone else', async inner => {
    const running = start(inner, layers[0], layers.slice(1));
    assert.ok(isWarned(await attachedTo(running)));
    assert.ok(isWarned(await attachedTo(running)), 'the first recording has left the option as it was');
  });
});
