// --name, with names that only these tests use. --cgroup and --all are tested in slow/guest.test.mjs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertRefused, exec, report, scratch, stackwire, start, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {layersIn, RUNTIMES} from '../support/layers.mjs';
import {recorded} from '../support/native.mjs';

const NAME = `sw-named-${process.pid}`;

/** Starts a copy of the busy workload under this name. */
function busy(t, folder, name) {
  const copy = path.join(folder, name);
  if (!fs.existsSync(copy)) fs.copyFileSync(workload('costs'), copy);
  return start(t, copy, ['cpu', 2e9, 0]);
}

const cpuSeconds = ({pid}) => parseInt(fs.readFileSync(`/proc/${pid}/schedstat`, 'utf8')) / 1e9;

for (const sampler of ['perf', 'ptrace']) {
  test(`${sampler}: --name waits for its process, follows a restart, and takes no other process`, async t => {
    const folder = scratch(t);
    const file = path.join(folder, 'trace.json');
    const other = busy(t, folder, `${NAME}x`);
    const recorder = start(t, stackwire, ['record', '--sampler', sampler, '--name', NAME, '-o', file]);
    await recorder.printed(/waiting for a process named/);
    const pids = [];
    for (const run of [1, 2]) {
      const program = busy(t, folder, NAME);
      pids.push(program.pid);
      await recorder.printed(new RegExp(`found \\S+ \\(pid ${program.pid}\\)`));
      await recorder.printed(/recording until Ctrl-C/);
      const before = cpuSeconds(program);
      await until(`CPU time in run ${run}`, () => cpuSeconds(program) > before + 0.5);
      await program.stop('SIGKILL');
    }
    assert.equal(await recorder.stop('SIGINT'), 0, recorder.err);
    const {threads} = report(file);
    assert.ok(!threads.some(({pid}) => pid === other.pid));
    for (const pid of pids) assert.ok(sumOf(report(file, '--process', pid), 'work') > 0, `pid ${pid} has no samples`);
  });
}

test('--name lists several matches, and dump shows them all', async t => {
  const folder = scratch(t);
  const pids = [busy(t, folder, NAME).pid, busy(t, folder, NAME).pid].sort((a, b) => a - b);
  const file = path.join(folder, 'trace.json');
  const {stderr} = succeed(stackwire, ['record', '--name', NAME, '--duration', '0.2s', '-o', file]);
  assert.match(stderr, new RegExp(`found 2 processes: \\S+ \\(pid ${pids[0]}\\), \\S+ \\(pid ${pids[1]}\\)`));
  const {threads} = JSON.parse(succeed(stackwire, ['dump', '--json', '--name', NAME]).stdout);
  assert.deepEqual(threads.map(({pid}) => pid).sort((a, b) => a - b), pids);
});

test('--name takes a script by its file, and reads its frames at most 20 times a second', async t => {
  const folder = scratch(t);
  const [python, source] = layersIn(folder, RUNTIMES.find(({name}) => name === 'python-debian'), 600);
  const script = path.join(folder, `${NAME}.py`);
  fs.renameSync(source, script);
  await start(t, python, [script, 600]).printed(/ready/);
  const {report: result} = recorded(t, '--name', `${NAME}.py`, '--duration', '2s');
  assert.ok(result.functions.some(({name}) => name.endsWith('in_script')), JSON.stringify(result.functions.slice(0, 5)));
  for (const {samples} of result.threads) assert.ok(samples <= 20 * result.span_us / 1e6 + 2, `${samples} samples in ${result.span_us} µs`);
});

test('a cgroup that does not exist is refused at once', () => {
  assertRefused(exec(stackwire, ['record', '--cgroup', `/${NAME}.slice`, '-o', '/dev/null']), /there is no cgroup \/sw-named/);
});
