// The verdicts of diff and compare. The statistics are tested in tests/profile/query/verdict_test.cpp.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, lacks, scratch, stackwire, start, succeed, until} from '../support/harness.mjs';

function written(folder, name, text) {
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

/** Builds a program that takes the milliseconds to sleep and the MiB to fill, and gives its folder. */
function withProgram(t) {
  const cwd = scratch(t);
  written(cwd, 'app.c', `
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    void fetch_prices(int ms) { usleep(ms * 1000); }
    void fill_cache(int mib) { while (mib--) memset(malloc(1 << 20), 1, 1 << 20); }
    int main(int argc, char** argv) { fill_cache(atoi(argv[2])); fetch_prices(atoi(argv[1])); }`);
  succeed('gcc', ['-g', '-fno-builtin', 'app.c', '-o', 'app'], {cwd});
  return cwd;
}

function judged(cwd, ...args) {
  const {status, stdout, stderr} = exec(stackwire, [...args, '--json'], {cwd});
  assert.ok(stdout, stderr);
  return {status, stderr, ...JSON.parse(stdout)};
}

test('diff distinguishes slower code from moved code, and says when it is unsure', t => {
  const folder = scratch(t);
  const NOISE = [0, 12, -9, 5, -7];
  const runs = (name, text) => NOISE.map((noise, i) => written(folder, `${name}-${i}`, text(noise)));
  const before = runs('old', noise => `main;parse ${600 + noise}\nmain;render 400\n`);
  const judge = (after, ...args) => exec(stackwire, ['diff', '--before', ...before.slice(0, after.length), '--after', ...after, '--fail-above', '10%', ...args]);
  const verdictOf = after => {
    const {status, stdout} = judge(after, '--json');
    return [JSON.parse(stdout).verdict, status];
  };
  const slower = runs('slow', noise => `main;parse ${600 - noise}\nmain;render 650\n`);
  assert.deepEqual(verdictOf(slower), ['slower', 1]);
  assert.equal(JSON.parse(judge(slower, '--json').stdout).functions[0].name, 'render');
  assert.match(judge(slower, '--markdown').stdout, /^\| .*`render`/m);
  const inlined = runs('inlined', noise => `main ${600 - noise}\nmain;render 400\n`);
  assert.deepEqual(verdictOf(inlined), ['same', 0]);
  assert.match(judge(inlined).stdout, /moved/);
  assert.equal(exec(stackwire, ['diff', before[0], inlined[0], '--fail-above', '10%']).status, 0);
  assert.deepEqual(verdictOf(runs('fast', noise => `main;parse ${300 + noise}\nmain;render 400\n`)), ['faster', 0]);
  assert.deepEqual(verdictOf(slower.slice(0, 1)), ['unsure', 0]);
});

test('diff fails recordings that wait longer or hold more memory', t => {
  if (lacks(t, 'gcc')) return;
  const cwd = withProgram(t);
  succeed(stackwire, ['record', '-o', 'old.json', '--', './app', 50, 8], {cwd});
  succeed(stackwire, ['record', '-o', 'new.json', '--', './app', 1500, 40], {cwd});
  const {status, stderr, measures} = judged(cwd, 'diff', 'old.json', 'new.json', '--fail-above', '10%');
  assert.equal(status, 1);
  assert.match(stderr, /wall time grew by .*peak memory grew by/);
  assert.deepEqual(Object.keys(measures), ['wall', 'cpu', 'peak_memory']);
  assertNear(measures.peak_memory.after - measures.peak_memory.before, 32 << 20, 3 << 20, 'the growth of the peak');
});

test("no run of record --runs has stackwire's own memory as its peak", t => {
  const cwd = scratch(t);
  succeed(stackwire, ['record', '--runs', 3, '-o', 'run.json', '--', 'sleep', 0.2], {cwd});
  const {measures} = judged(cwd, 'diff', 'run-1.json', 'run-3.json');
  assert.ok(measures.peak_memory.after < 6 << 20, JSON.stringify(measures));
  assert.equal(measures.peak_memory.verdict, 'same');
});

test('compare fails a program that only waits longer, and names the wait', t => {
  if (lacks(t, 'gcc')) return;
  const {status, verdict, measures, causes} = judged(withProgram(t), 'compare', './app 10 0', './app 200 0', '--fail-above', '10%');
  assert.deepEqual([status, verdict, measures.wall.verdict], [1, 'slower', 'slower']);
  assert.ok(measures.wall.after >= 200e6 && measures.cpu.after < 50e6, JSON.stringify(measures));
  assert.equal(causes[0].metric.name, 'wait');
  assert.ok(causes[0].functions.find(row => row.name === 'fetch_prices').total_change_us > 100_000);
});

test('compare measures the peak of memory, and runs its commands in pairs', t => {
  if (lacks(t, 'gcc')) return;
  const cwd = withProgram(t);
  const {measures, runs_after: pairs, functions} =
      judged(cwd, 'compare', 'echo o >>order; ./app 0 32', 'echo n >>order; ./app 0 48', '--top', 0);
  assert.equal(measures.peak_memory.verdict, 'slower');
  assertNear(measures.peak_memory.before, 33 << 20, 2 << 20, 'the old peak');
  assertNear(measures.peak_memory.after, 49 << 20, 2 << 20, 'the new peak');
  assert.match(fs.readFileSync(path.join(cwd, 'order'), 'utf8').replaceAll('\n', ''), new RegExp(`^(on|no){${pairs}}$`));
  assert.deepEqual(functions, []);
});

test("compare keeps its commands' output out of the Markdown result", () => {
  const {stdout, stderr} = succeed(stackwire, ['compare', 'echo NOISE; echo NOISE >&2', 'echo NOISE', '--markdown', '--max-time', '1s']);
  assert.match(stdout, /^\*\*\w+\*\*: .*\| peak memory \|/s);
  assert.doesNotMatch(stdout + stderr, /NOISE/);
});

test('compare does not pass a command that fails, hangs or has run too few times', () => {
  const failure = (...args) => {
    const {status, stdout, stderr} = exec(stackwire, ['compare', ...args]);
    assert.deepEqual([status, stdout], [1, '']);
    return stderr;
  };
  assert.match(failure('true', 'echo no such table >&2; exit 3'), /new: no such table\n.*the new command exited with status 3/);
  assert.match(failure('sleep 60', 'sleep 60', '--max-time', '100ms'), /took longer than --max-time/);
  assert.match(failure('sleep 0.2', 'sleep 0.2', '--max-time', '2s', '--fail-above', '10%'), /of the 10 pairs that a verdict needs/);
  assert.equal(exec(stackwire, ['compare', 'true', ' ']).status, 2);
});

test('an interrupted compare ends its command', async t => {
  const file = path.join(scratch(t), 'pid');
  const command = `echo $$ >${file}; exec sleep 60`;
  const running = start(t, stackwire, ['compare', command, command]);
  const pid = await until('the command has started', () => fs.existsSync(file) && Number(fs.readFileSync(file, 'utf8')));
  assert.equal(await running.stop('SIGINT'), 1);
  assert.ok(!fs.existsSync(`/proc/${pid}`));
});
