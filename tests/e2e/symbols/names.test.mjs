// Symbolizing stripped binaries, as distributions and Go ship them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';
import {serveApi} from '../support/api_client.mjs';
import {
  assertEstimate, exec, lacks, measuredAgain, report, root, scratch, skip, stackwire, start, succeed, sumOf, until,
} from '../support/harness.mjs';
import {listen} from '../support/runtimes.mjs';

const PROGRAM = `#include <time.h>
struct account { long debit, credit, history[8]; };
static inline __attribute__((always_inline)) void spin(volatile struct account* account) {
  for (int i = 0; i < 3000000; i++) account->debit += i;
}
static __attribute__((noipa)) void settle(void) {
  volatile struct account account = {0};
  spin(&account);
}
int main(void) {
  while (clock() < CLOCKS_PER_SEC / 4) settle();
}
`;

/** Runs shell commands in a folder that has app.c. */
function built(t, commands) {
  const folder = scratch(t);
  fs.writeFileSync(path.join(folder, 'app.c'), PROGRAM);
  succeed('sh', ['-ec', commands], {cwd: folder});
  return name => path.join(folder, name);
}

function recordedIn(file, {env, flags = []} = {}, ...args) {
  const {stderr} = succeed(stackwire, ['record', ...flags, '-o', file('trace.json'), '--', file('app'), ...args], {env: {...process.env, ...env}});
  return {...report(file('trace.json')), stderr};
}

const shareOf = (result, name) => sumOf(result, name, 'total') / result.metric.total;

test('MiniDebugInfo names a stripped binary, and without it one sentence says what is missing', t => {
  if (lacks(t, 'xz')) return;
  const file = built(t, 'gcc -O2 -o whole app.c; strip -o app whole; objcopy --only-keep-debug whole mini; xz mini');
  assert.match(recordedIn(file).stderr, /\d% of the profile is in app, which has no symbols\. Install its debug package/);
  succeed('objcopy', ['--add-section', `.gnu_debugdata=${file('mini.xz')}`, file('app')]);
  const result = recordedIn(file);
  assert.ok(shareOf(result, 'settle') > 0.6);
  assert.doesNotMatch(result.stderr, /no symbols/);
});

test('inlined calls are named through a relative link to a dwz supplementary file', t => {
  if (lacks(t, 'dwz')) return;
  const file = built(t, 'gcc -O2 -g -o app app.c; gcc -O2 -g -DTWIN -o twin app.c; mkdir shared; dwz -m shared/common -r app twin; readelf -S app | grep -q gnu_debugaltlink');
  assert.ok(shareOf(recordedIn(file), 'spin') > 0.6);
});

test('split DWARF is found by a relative path, after its folder has moved', t => {
  const file = built(t, 'mkdir old; cd old; gcc -O2 -g -gsplit-dwarf -fdebug-prefix-map="$PWD"=. -o app ../app.c; mv app* ..');
  assert.ok(shareOf(recordedIn(file), 'spin') > 0.6);
});

test('split DWARF is found in a .dwp, with an elfutils that reads those', t => {
  const folders = succeed(path.join(root, 'scripts/conda-tools'), ['eu-readelf=elfutils']).stdout.trim().split(':');
  const libraries = folders.map(folder => path.join(folder, '../lib')).find(folder => fs.existsSync(path.join(folder, 'libdw.so.1')));
  if (!libraries) return skip(t, "conda-forge's elfutils is not installed");
  const file = built(t, 'gcc -O2 -gdwarf-4 -gsplit-dwarf -o app app.c; dwp -e app; rm *.dwo');
  assert.ok(shareOf(recordedIn(file, {env: {LD_PRELOAD: `${libraries}/libelf.so.1:${libraries}/libdw.so.1`}}), 'spin') > 0.6);
});

test('the build-id cache of perf names a binary that has gone', t => {
  if (lacks(t, 'perf')) return;
  const file = built(t, 'gcc -O2 -g -o app app.c; HOME=$PWD perf record -q -e cpu-clock:u --call-graph dwarf --user-callchains -o perf.data ./app; rm app');
  const result = JSON.parse(succeed(stackwire, ['report', '--json', file('perf.data')], {env: {HOME: file('')}}).stdout);
  assert.ok(shareOf(result, 'spin') > 0.6);
});

test('debuginfod gives names to a live program and to an old trace, and its source to a report and the page', async t => {
  if (lacks(t, 'debuginfod')) return;
  const file = built(t, 'mkdir served; gcc -O2 -g -o served/app "$PWD/app.c"; strip -o app served/app');
  const finder = http.createServer();
  const port = await listen(t, finder);
  await new Promise(closed => finder.close(closed));
  start(t, 'debuginfod', ['--port', port, '--database', file('index'), '--scan-file-dir', file('served')]);
  const [, id] = /Build ID: (\w+)/.exec(succeed('readelf', ['-n', file('app')]).stdout);
  await until('the scan', () => fetch(`http://127.0.0.1:${port}/buildid/${id}/debuginfo`).then(({ok}) => ok, () => false));
  const env = {DEBUGINFOD_URLS: `http://127.0.0.1:${port}`, DEBUGINFOD_CACHE_PATH: file('cache')};

  assert.equal(shareOf(recordedIn(file), 'spin'), 0);
  fs.renameSync(file('trace.json'), file('unnamed.json'));
  assert.ok(shareOf(recordedIn(file, {env}), 'spin') > 0.6);
  fs.rmSync(file('app'));
  const later = succeed(stackwire, ['report', file('unnamed.json'), '--lines', 'spin'], {env});
  assert.match(later.stdout, /account->debit \+= i/);
  assert.doesNotMatch(later.stderr, /no symbols/);

  const server = await serveApi(t, [file('trace.json')], {env});
  const kept = await server.ask('POST', 'targets/default/snapshot');
  assert.equal((await server.ask('GET', `recordings/${kept.id}/source?url=file://${file('app.c')}`)).text, PROGRAM);
});

test('a stripped Go program has its names, inlined calls, lines and complete stacks', t => {
  if (lacks(t, 'go')) return;
  const source = path.join(root, 'tests/workloads/ledger.go');
  const file = built(t, `go build -ldflags='-s -w' -o app ${source}`);
  const lineOf = text => fs.readFileSync(source, 'utf8').split('\n').findIndex(line => line.includes(text)) + 1;
  for (const flags of [[], ['--unwind', 'fp']]) {
    const result = recordedIn(file, {flags});
    assert.deepEqual(result.functions.filter(({name}) => name.startsWith('app+')), []);
    assert.ok(result.truncated <= result.samples / 20, `${result.truncated} of ${result.samples} are truncated`);
    const {callers, lines} = report(file('trace.json'), '--callers', 'main.mix', '--lines', 'main.settle');
    assert.deepEqual(callers.map(({name}) => name), ['main.settle']);
    assert.ok(lines.some(({line, total}) => line === lineOf('sum = mix') && total > result.metric.total / 4));
  }
});

test('--unwind fp has the stacks of code with frame pointers, and marks those of code without', t => measuredAgain(t, t => {
  const flags = ['--sampler', 'perf', '--unwind', 'fp'];
  const kept = recordedIn(built(t, 'gcc -O0 -g -o app app.c'), {flags});
  assertEstimate(shareOf(kept, 'main') > 0.9 && shareOf(kept, 'settle') > 0.6 && kept.truncated < kept.samples / 10);
  const omitted = recordedIn(built(t, 'gcc -O2 -fomit-frame-pointer -o app app.c'), {flags});
  assertEstimate(omitted.truncated > 0.8 * omitted.samples);
  assert.equal(exec(stackwire, ['record', '--unwind', 'guess', 'true']).status, 2);
}));
