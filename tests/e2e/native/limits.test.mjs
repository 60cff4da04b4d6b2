// Input past the limits, and a machine or a program that makes recording hard.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import {exec, fixture, report, scratch, stackwire, start, succeed, sumOf} from '../support/harness.mjs';
import {recorded, shape} from '../support/native.mjs';

/** `stackwire report` with 512 MiB of heap and 30 s of CPU time. */
const capped = file => exec('prlimit', [`--data=${512 << 20}`, '--cpu=30', stackwire, 'report', '--json', file]);

function fileWith(t, content) {
  const file = path.join(scratch(t), 'input');
  fs.writeFileSync(file, content);
  return file;
}

function assertRefused({status, stderr}, message) {
  assert.deepEqual([status, stderr.trim().split('\n').length], [1, 1], stderr);
  assert.match(stderr, message);
}

test('JSON and decompressed input are limited to 4 GiB', t => {
  const file = fileWith(t, '{"nodes":[');
  fs.truncateSync(file, 5 * 2 ** 30);
  assertRefused(capped(file), /input: JSON is limited to 4 GiB/);
  const member = zlib.gzipSync(Buffer.alloc(16 << 20));
  assertRefused(capped(fileWith(t, Buffer.concat(Array(257).fill(member)))), /input: it decompresses to more than the limit of 4 GiB/);
});

test('deep JSON and deep stacks need no more than their size', t => {
  const nested = '['.repeat(2e6) + ']'.repeat(2e6);
  const neutral = extra => `{"runtimeName":"x","extra":${extra},"samples":[{"timestamp":1,"threadId":1,"callStack":[{"functionName":"f"}]}]}`;
  assert.equal(JSON.parse(capped(fileWith(t, neutral(nested))).stdout).samples, 1);
  assertRefused(capped(fileWith(t, neutral(nested.slice(0, -9)))), /input: byte \d+/);
  assert.equal(sumOf(JSON.parse(capped(fileWith(t, `${'f;'.repeat(1e6)}leaf 3`)).stdout), 'f', 'total_samples'), 3);
});

test('a recording that is full keeps what it has, and reports the loss', t => {
  const {stderr, report: result} = recorded(t, '--max-samples', 50, '--', ...shape('clock', 1.2));
  assert.ok(result.samples > 0 && result.losses.recording_full > 0, JSON.stringify(result.losses));
  assert.match(stderr, /became full.*--max-samples/);
});

test('a full disk and a closed stdout each get one line, and the program is unharmed', t => {
  const full = exec(stackwire, ['record', '-o', '/dev/full', '--', ...shape('clock', 0.1)]);
  const [keptLine, kept] = /.* is kept in (\S+\.partial), .*\n/.exec(full.stderr);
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

  test(`threads that end before ${sampler} samples them are a loss`, t => {
    const {report: result} = recorded(t, '--sampler', sampler, '--rate', 10, '--', ...shape('threads', 0.5));
    assert.ok(result.losses.thread_not_sampled > 10, JSON.stringify(result.losses));
    assert.match(result.warnings.join(), warning);
  });
}

test('1,000 threads under a low descriptor limit are sampled in part, and it is said', async t => {
  const [program, ...args] = shape('thousand', 2.5);
  const running = start(t, program, args);
  await running.printed(/started/);
  const file = path.join(scratch(t), 'trace.json');
  const {stderr} = succeed('prlimit', ['--nofile=256', stackwire, 'record', '--duration', '500ms', '-o', file, '--pid', running.pid]);
  assert.match(stderr, /Some threads are not sampled.*ulimit -n/);
  assert.ok(report(file).losses.thread_not_sampled > 800 && sumOf(report(file), 'brief_work', 'total_samples') > 0);
  await running.printed(/unharmed/);
});
