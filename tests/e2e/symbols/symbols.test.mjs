// Where the symbols of machine code come from.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {exec, report, scratch, skip, succeed, sumOf, workload} from '../support/harness.mjs';
import {recorded, stacksOf, stacksWith} from '../support/native.mjs';

const brief = program => ['--', program, '--seconds', 0.3];

/** A stripped known_split, and its debug file in another folder. */
function stripped(t) {
  const [program, debug] = [path.join(scratch(t), 'app'), path.join(scratch(t), 'app.debug')];
  succeed('objcopy', ['--only-keep-debug', '--compress-debug-sections', workload('known_split'), debug]);
  succeed('objcopy', ['--strip-all', workload('known_split'), program]);
  return {program, debug};
}

test('a saved trace needs no binary', t => {
  const program = path.join(scratch(t), 'app');
  fs.copyFileSync(workload('known_split'), program);
  const {file} = recorded(t, '--no-inlines', ...brief(program));
  fs.rmSync(program);
  assert.ok(sumOf(report(file), 'inline_host') > 0);
  assert.equal(sumOf(report(file), 'inline_inner'), 0);
});

test('unsymbolized code is grouped by function, and still unwinds', t => {
  const address = /0*(\w+) [Tt] _Z6hot_60/.exec(succeed('nm', [workload('known_split')]).stdout)[1];
  const {file} = recorded(t, ...brief(stripped(t).program));
  assert.ok(stacksWith(stacksOf(file), `app+0x${address}`).every(({names}) => !names.includes('(truncated)')));
});

test('a compressed debug file is found by its link, and by build id', t => {
  const {program, debug} = stripped(t);
  const [, first, rest] = /Build ID: (..)(\w+)/.exec(succeed('readelf', ['-n', program]).stdout);
  const symfs = scratch(t);
  fs.cpSync(debug, path.join(symfs, '.build-id', first, `${rest}.debug`));
  assert.ok(sumOf(recorded(t, '--symfs', symfs, ...brief(program)).report, 'inline_inner') > 0);

  succeed('objcopy', [`--add-gnu-debuglink=${debug}`, program]);
  fs.cpSync(debug, path.join(path.dirname(program), '.debug/app.debug'));
  assert.ok(sumOf(recorded(t, ...brief(program)).report, 'inline_inner') > 0);
});

test('a binary in another mount namespace is read through its process', t => {
  if (exec('unshare', ['-Urm', 'true']).status !== 0) return skip(t, 'user namespaces are not allowed');
  const folder = scratch(t);
  fs.copyFileSync(workload('shapes'), path.join(folder, 'app'));  // Outside, the path has another program.
  const script = `mount -t tmpfs none ${folder} && cp ${workload('known_split')} ${folder}/app && exec ${folder}/app --seconds 1.5`;
  assert.ok(sumOf(recorded(t, '--', 'unshare', '-Urm', 'sh', '-c', script).report, 'hot_60') > 0);
});

test('compiled JavaScript is named from the perf map, and its stacks reach main', t => {
  const script = 'function hotLoop() { let x = 0; for (let i = 0; i < 1e6; i++) x += Math.sqrt(i); return x; }' +
      'for (const end = Date.now() + 700; Date.now() < end;) hotLoop(); console.log(process.pid);';
  const log = `--logfile=${path.join(scratch(t), 'v8.log')}`;
  const {file, stdout, report: result} =
      recorded(t, '--no-script-frames', '--', process.execPath, '--perf-basic-prof', '--no-logfile-per-isolate', log,
          '-e', script);
  fs.rmSync(`/tmp/perf-${stdout.trim()}.map`);
  const name = 'hotLoop';
  assert.equal(result.functions.filter(row => row.name === name).length, 1, 'its tiers are one function');
  assert.ok(stacksWith(stacksOf(file), name).some(({names}) => names.includes('node::Start')));
});
