// Recording when the machine or the program makes that hard.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertRefused, exec, fileWith, fixture, report, scratch, stackwire, start, succeed, sumOf} from '../support/harness.mjs';
import {recorded, shape} from '../support/native.mjs';

test('a recording that is full keeps what it has, and reports the loss', t => {
  const {stderr, report: result} = recorded(t, '--max-samples', 50, '--', ...shape('clock', 1.2));
  assert.ok(result.samples > 0 && result.losses.recording_full > 0, JSON.stringify(result.losses));
  assert.match(stderr, /reached its size limit.*--max-samples/);
});

test('a full disk and a closed stdout each give a one-line error, and the program is unharmed', t => {
  const full = exec(stackwire, ['record', '-o', '/dev/full', '--', ...shape('clock', 0.1)]);
  const [keptLine, kept] = /.* are kept in (\S+\.partial)\. .*\n/.exec(full.stderr);
  fs.rmSync(kept);
  assertRefused({...full, stderr: full.stderr.replace(keptLine, '')}, /cannot write \/dev\/full: No space left/);
  assert.match(full.stdout, /unharmed/);

  const file = fileWith(t, 'earlier');
  assertRefused(exec('prlimit', ['--fsize=1000', stackwire, 'convert', fixture('dart/split-usertags.json.gz'), '-o', file]), /cannot write .*too large/);
  assert.deepEqual([fs.readFileSync(file, 'utf8'), fs.readdirSync(path.dirname(file))], ['earlier', ['input']]);

  for (const redirect of ['>&-', '| true']) {
    const {stderr} = exec('sh', ['-c', `TMPDIR=${scratch(t)} ${stackwire} record -o - -- sleep 0.2 ${redirect}`]);
    assert.match(stderr, /cannot write standard output: (Bad file descriptor|Broken pipe)/);
  }
});

for (const [sampler, warning] of [['perf', /ended before their first sample/], ['ptrace', /ptrace has to catch a thread while it runs/]]) {
  test(`storms of threads and of forks are followed by ${sampler}, and the program is unharmed`, t => {
    for (const storm of ['threads', 'forks']) {
      const {stdout, report: result} = recorded(t, '--sampler', sampler, '--', ...shape(storm, 0.7));
      assert.match(stdout, /unharmed/);
      // With every core taken, ptrace can come too late for all the threads, and must say so.
      const missed = sampler === 'ptrace' && storm === 'threads' && result.losses.thread_not_sampled > 10;
      assert.ok(missed || (result.threads.length > 10 && sumOf(result, 'brief_work', 'total_samples') > 0),
          `${storm}: ${result.threads.length} threads`);
    }
  });

  test(`threads that end before ${sampler} samples them are reported as a loss`, t => {
    const {report: result} = recorded(t, '--sampler', sampler, '--rate', 10, '--', ...shape('threads', 0.5));
    assert.ok(result.losses.thread_not_sampled > 10, JSON.stringify(result.losses));
    assert.match(result.warnings.join(), warning);
  });
}

test('1,000 threads under a low descriptor limit are sampled in part, with a warning', async t => {
  const [program, ...args] = shape('thousand', 2.5);
  const running = start(t, program, args);
  await running.printed(/started/);
  const file = path.join(scratch(t), 'trace.json');
  const {stderr} = succeed('prlimit', ['--nofile=256', stackwire, 'record', '--duration', '500ms', '-o', file, '--pid', running.pid]);
  assert.match(stderr, /Some threads are not sampled.*ulimit -n/);
  assert.ok(report(file).losses.thread_not_sampled > 800 && sumOf(report(file), 'brief_work', 'total_samples') > 0);
  await running.printed(/unharmed/);
});
