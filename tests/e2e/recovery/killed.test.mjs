// What is left of a recording when stackwire itself is killed, as by the out-of-memory killer.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, lacks, now, report, scratch, stackwire, start, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {knownSplit} from '../support/native.mjs';
import {dart, eventsOf, node, samplesIn} from '../support/runtimes.mjs';
import {asTestUser} from '../support/test_user.mjs';
import {holdFor, recordFor} from '../support/waiting.mjs';

/** Records until some samples are on disk and for a while after, and is then killed. */
async function killedRecording(t, file, seconds, ...source) {
  const journal = `${file}.partial`;
  const recorder = start(t, stackwire, ['record', '-o', file, ...source]);
  await until('the first piece of the journal', () => fs.existsSync(journal) && fs.statSync(journal).size > 100, 15);
  const firstSize = fs.statSync(journal).size;
  await Promise.all([recordFor(seconds * 1000), until('a second piece', () => fs.statSync(journal).size > firstSize)]);
  const killedAt = now();
  await recorder.stop('SIGKILL');
  return {journal, killedAt};
}

const native = sampler => t => {
  const [program, ...args] = knownSplit(60);
  return {source: ['--sampler', sampler, '--pid', start(t, program, args).pid]};
};

for (const [kind, {launch, needs = [], hot = 'hot'}] of Object.entries({
  'perf events': {launch: native('perf'), hot: 'hot_60'},
  'ptrace': {launch: native('ptrace'), hot: 'hot_60'},
  'Node.js': {launch: node},
  'Dart': {launch: dart, needs: ['dart']},
})) {
  test(`${kind}: what was sampled until shortly before SIGKILL opens`, async t => {
    if (lacks(t, ...needs)) return;
    const folder = scratch(t);
    const {journal, killedAt} = await killedRecording(t, path.join(folder, 'out.json'), 2.5, ...(await launch(t)).source);
    assert.deepEqual(fs.readdirSync(folder), ['out.json.partial']);
    assert.equal(report(journal).losses.input_cut_short, 1);

    succeed(stackwire, ['convert', journal, '-o', path.join(folder, 'out.json')]);
    const times = samplesIn(eventsOf(path.join(folder, 'out.json')), hot).map(([time]) => time);
    const [first, last] = [Math.min(...times), Math.max(...times)].map(time => (killedAt - time) / 1e6);
    t.diagnostic(`samples from ${first.toFixed(2)} s to ${last.toFixed(2)} s before the kill`);
    assert.ok(first > 2.5 && last < 3);
  });
}

for (const sampler of ['perf', 'ptrace']) {
  test(`${sampler}: memory that runs out for a while ends no thread, and sampling goes on`, async t => {
    const file = path.join(scratch(t), 'out.json');
    const recorder = start(t, stackwire, ['record', '-o', file, ...native(sampler)(t).source]);
    await recorder.printed(/recording until/);
    await until('samples in the journal', () => exec(stackwire, ['report', '--json', `${file}.partial`]).stdout.includes('hot_60'));
    succeed('prlimit', ['--pid', recorder.pid, '--data=1:'], asTestUser());
    // Samples pile up while stackwire is stopped, so it must ask for memory when it goes on.
    recorder.child.kill('SIGSTOP');
    await holdFor(600);
    recorder.child.kill('SIGCONT');
    await holdFor(900);
    assert.deepEqual([recorder.child.exitCode, recorder.child.signalCode], [null, null], recorder.err);
    succeed('prlimit', ['--pid', recorder.pid, '--data=unlimited:'], asTestUser());
    const relievedAt = now();
    await recordFor(1000);
    assert.equal(await recorder.stop('SIGINT'), 0, recorder.err);
    const {losses, warnings} = report(file);
    t.diagnostic(JSON.stringify([losses, warnings]));
    const times = samplesIn(eventsOf(file), 'hot_60').map(([time]) => time);
    assert.ok(times.some(time => time < relievedAt - 1_500_000), 'what was sampled before is kept');
    assert.ok(times.some(time => time > relievedAt) || losses.source_failed, 'it samples again, or says that it failed');
  });
}

test('a journal that is cut anywhere opens, and a later run leaves it alone', async t => {
  const folder = scratch(t);
  const file = path.join(folder, 'out.json');
  const {journal} = await killedRecording(t, file, 1.2, ...native('perf')(t).source);
  const whole = fs.readFileSync(journal);
  succeed(stackwire, ['record', '-o', file, '--', ...knownSplit(0.1)]);
  assert.deepEqual(fs.readdirSync(folder), ['out.json', 'out.json.partial']);
  assert.deepEqual(fs.readFileSync(journal), whole);

  const counts = [0.05, 0.5, 0.999, 1].map(part => {
    fs.writeFileSync(journal, whole.subarray(0, whole.length * part));
    return report(journal).samples;
  });
  assert.deepEqual(counts, [...counts].sort((a, b) => a - b));
  assert.ok(counts[2] > 0 && counts[2] < counts[3], `${counts}`);
});

test('a recording whose output cannot be written is kept in the journal', t => {
  const folder = scratch(t);
  const {status, stdout, stderr} = exec(stackwire, ['record', '-o', '/dev/full', '--', workload('known_split'), '--seconds', 1.2],
      {env: {...process.env, TMPDIR: folder}});
  assert.equal(status, 1);
  const kept = report(/are kept in (\S+)\. /.exec(stderr)[1]);
  assert.ok(sumOf(kept, 'hot_60') > 0);
  const cpuSeconds = [...stdout.matchAll(/thread \w+ +cpu ([\d.]+)/g)].reduce((sum, [, seconds]) => sum + Number(seconds), 0);
  assertNear(kept.threads.reduce((sum, thread) => sum + thread.busy_us, 0) / 1e6 / cpuSeconds, 1, 0.05, 'busy time over CPU time');
});
