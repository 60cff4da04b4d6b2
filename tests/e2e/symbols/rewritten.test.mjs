// Files that are rewritten or shortened while stackwire reads them, as in every edit-build-run loop.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, lacks, measuredAgain, report, scratch, stackwire, start, succeed, sumOf, until, workload} from '../support/harness.mjs';
import {recorded} from '../support/native.mjs';

/**
 * Compiles a program that spins for argv[1] ms of CPU time in NAME_first, runs the shell command
 * argv[2], and spins as long in NAME_second. `types` unused structs make its debug information large.
 */
function spinner(folder, name, {flags = [], types = 0} = {}) {
  const spin = part => `
    static inline __attribute__((always_inline)) void ${name}_${part}_inlined(void) {
      for (int i = 0; i < 200000; i++) sink += i;
    }
    __attribute__((noipa)) void ${name}_${part}(long ms) {
      for (clock_t end = clock() + ms * 1000; clock() < end;) ${name}_${part}_inlined();
    }`;
  const padding = Array.from({length: types}, (_, i) => `struct padding_${i}_${'x'.repeat(500)} { int field; };`);
  fs.writeFileSync(path.join(folder, `${name}.c`), `#include <stdlib.h>\n#include <time.h>
    volatile long sink; ${padding.join('\n')} ${spin('first')} ${spin('second')}
    int main(int argc, char** argv) {
      ${name}_first(atol(argv[1]));
      if (argc > 2 && system(argv[2]) == 0) ${name}_second(atol(argv[1]));
    }`);
  succeed('gcc', ['-O1', '-g', '-fno-eliminate-unused-debug-types', ...flags, `${name}.c`, '-o', name], {cwd: folder});
  return path.join(folder, name);
}

const totalOf = (result, name) => sumOf(result, name, 'total_us');
const assertSpun = (result, name, ms) =>
  assertNear(totalOf(result, name) / 1000, ms, ms / 4, `the time of ${name} in ms`);

test('a binary that is overwritten by a smaller one as soon as it ends keeps its names', t => {
  const app = path.join(scratch(t), 'app');
  fs.copyFileSync(workload('known_split'), app);
  const {report: result} = recorded(t, '--', 'sh', '-c', `timeout 0.7 ${app} --seconds 5; echo exit > ${app}; sleep 0.4`);
  assert.ok(sumOf(result, 'hot_60') > 0);
  assert.deepEqual(result.warnings.filter(warning => warning.includes(app)), []);
});

for (const sampler of ['perf', 'ptrace']) {
  for (const buildId of ['sha1', 'none']) {
    const flags = [`-Wl,--build-id=${buildId}`];

    test(`${sampler}, build id ${buildId}: each run of a rewritten binary has its own names`, t => measuredAgain(t, t => {
      const folder = scratch(t);
      const [alpha, bravo, app] = [spinner(folder, 'alpha', {flags, types: 400}), spinner(folder, 'bravo', {flags}), `${folder}/app`];
      const {report: result} = recorded(t, '--sampler', sampler, '--', 'sh', '-c',
          `cp ${alpha} ${app}; ${app} 700; cp ${bravo} ${app}; ${app} 400; sleep 0.3`);
      assertSpun(result, 'alpha_first', 700);
      assertSpun(result, 'bravo_first', 400);
    }));

    test(`${sampler}, build id ${buildId}: the names of a program that never ran are not used`, t => {
      const folder = scratch(t);
      const [alpha, bravo] = [spinner(folder, 'alpha', {flags}), spinner(folder, 'omega', {flags})];
      const {report: result} = recorded(t, '--sampler', sampler, '--', 'sh', '-c',
          `for i in 1 2 3 4 5 6; do cp ${alpha} ${folder}/app$i; ${folder}/app$i 40; cp -p ${bravo} ${folder}/app$i; done`);
      assert.deepEqual(result.functions.filter(({name}) => name.startsWith('omega')), []);
      assert.match(result.warnings.join('\n'), /app\d (was rewritten|has the build id)/);
    });
  }
}

/** Each function builds a program, and returns the file that holds its debug information. */
const DEBUG_FILES = {
  'a separate debug file': (folder, types) => {
    const app = spinner(folder, 'app', {types});
    succeed('objcopy', ['--only-keep-debug', app, `${app}.debug`]);
    succeed('objcopy', ['--strip-all', `--add-gnu-debuglink=${app}.debug`, app]);
    return `${app}.debug`;
  },
  'a .dwo file': (folder, types) => `${spinner(folder, 'app', {types, flags: ['-gsplit-dwarf']})}.dwo`,
};

/** Records the program in `folder`, and empties its debug file once stackwire has read names from it. Resolves to the report. */
async function emptiedHalfway(t, folder, debug) {
  const file = path.join(folder, 'trace.json');
  const recorder = start(t, stackwire, ['record', '-o', file, '--', `${folder}/app`, 300, 'echo halfway; read go']);
  await recorder.printed(/^halfway/m);
  await until('names in the journal', () => exec(stackwire, ['report', '--json', `${file}.partial`]).stdout.includes('app_first_inlined'));
  fs.truncateSync(debug);
  recorder.child.stdin.end('go\n');
  assert.equal((await recorder.exited)[0], 0, recorder.err);
  return report(file);
}

for (const [kind, make] of Object.entries(DEBUG_FILES)) {
  test(`${kind} is emptied while the program runs`, t => measuredAgain(t, async t => {
    const folder = scratch(t);
    const debug = make(folder, 400);
    const result = await emptiedHalfway(t, folder, debug);
    assertSpun(result, 'app_first_inlined', 300);
    assertSpun(result, 'app_second_inlined', 300);
  }));
}

test('a debug file too large to copy is emptied: names stay, and a warning says what is missing', t => measuredAgain(t, async t => {
  const folder = scratch(t);
  const debug = DEBUG_FILES['a separate debug file'](folder, 4000);
  const result = await emptiedHalfway(t, folder, debug);
  assertSpun(result, 'app_first_inlined', 300);
  assertSpun(result, 'app_second', 300);
  assert.match(result.warnings.join('\n'), /app or its debug file was rewritten/);
}));

test('a perf map that is rewritten is read again', t => {
  const {report: result} = recorded(t, '--', workload('compiles'), 'rewrite', 0.8);
  assert.deepEqual(result.functions.filter(row => row.library === '[jit]' && row.self_us > 100_000).map(row => row.name).sort(),
      ['after_rewrite', 'before_rewrite']);
});

/** Each function writes a file that is large enough to be mapped, and not copied. */
const PROFILES = {
  'perf.data': file => succeed('perf', ['record', '-q', '-N', '-e', 'cpu-clock:u', '-F', 4000, '--call-graph', 'dwarf', '--user-callchains', '-o', file,
    '--', workload('known_split'), '--seconds', 1]),
  'cpuprofile': file => fs.writeFileSync(file, JSON.stringify({
    nodes: Array.from({length: 60_000}, (_, i) => ({id: i + 1, ...i && {parent: 1}, callFrame: {functionName: `f${i}`, url: 'x'.repeat(200)}})),
    startTime: 0, endTime: 2, samples: [2], timeDeltas: [1]})),
};

for (const [kind, write] of Object.entries(PROFILES)) {
  test(`a ${kind} that is shortened while it is read gives an error that says so`, async t => {
    if (lacks(t, 'strace') || (kind === 'perf.data' && lacks(t, 'perf'))) return;
    const file = path.join(scratch(t), 'profile');
    write(file);
    assert.ok(report(file).samples > 0);
    // strace stops the reader as soon as it has mapped the file. With -D, the reader is the process that is started here.
    const reader = start(t, 'strace', ['-D', '-f', '-P', file, '-e', 'trace=mmap', '-e', 'inject=mmap:signal=STOP', stackwire, 'report', file]);
    await reader.printed(/stopped by SIGSTOP/);
    fs.truncateSync(file, 5000);
    reader.child.kill('SIGCONT');
    assert.deepEqual(await reader.exited, [1, null]);
    await reader.printed(/profile: it was rewritten or shortened while it was being read/);
  });
}
