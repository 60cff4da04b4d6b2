// Opening and converting files with the built program, and showing them in the real Performance panel.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import zlib from 'node:zlib';
import {
  check, exec, fixture, lacks, panel, report, scratch, serve, stackwire, succeed, sumOf,
} from '../support/harness.mjs';

const dart = fixture('dart/split-usertags.json.gz');
const bytecode = fixture('hermes/mixed-bytecode.json.gz');

/** Writes the files into a new scratch folder, and gives their paths. */
function files(t, contents) {
  const folder = scratch(t);
  return Object.entries(contents).map(([name, text]) => {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  });
}

for (const [name, args, expected] of [
  ['dart', [dart], ['hot', 'VM tag', 'User tag']],
  ['hermes', [bytecode, '--source-map', fixture('hermes/mixed-bytecode.map')], ['arrayPrototypeSort']],
  ['jspi', [fixture('firefox/jspi-raw.json.gz')], ['before_pause', 'after_pause', 'User timing']],
]) {
  test(`the panel draws a served ${name} file`, async t => {
    if (lacks(t, 'chromium')) return;
    const server = await serve(t, ...args);
    const drawn = JSON.stringify(await panel(t, `file-${name}`, server.page, '--seconds', 0.2));
    for (const text of expected) assert.ok(drawn.includes(text), `no ${text} in ${drawn}`);
  });
}

test("DevTools' engine finds the samples of a small Hermes profile", async t => {
  const [input, output] = files(t, {'in.cpuprofile': JSON.stringify({
    samples: [{ts: '1000', sf: 1}, {ts: '2000', sf: 1}],
    stackFrames: {1: {name: 'onlyFrame(a.js:1:1)', category: 'JavaScript'}},
  }), 'out.json': ''});
  succeed(stackwire, ['convert', input, '-o', output]);
  assert.match(await check(t, 'engine.mjs', output), /onlyFrame/);
});

test('a file gives the same report from stdin, with a byte order mark and as UTF-16', () => {
  const text = zlib.gunzipSync(fs.readFileSync(bytecode)).toString();
  for (const input of [fs.readFileSync(bytecode), `\uFEFF${text}`, Buffer.from(`\uFEFF${text}`, 'utf16le')]) {
    assert.deepEqual(JSON.parse(succeed(stackwire, ['report', '--json', '-'], {input}).stdout), report(bytecode));
  }
});

test('a broken file is named with its byte, and the old output stays', t => {
  const [input, output] = files(t, {'in.json': '{"nodes":[{"id":1},', 'out.json': 'old'});
  const {status, stderr} = exec(stackwire, ['convert', input, '-o', output]);
  assert.equal(status, 1);
  assert.match(stderr, /in\.json: byte 19 .*cut short/);
  assert.equal(fs.readFileSync(output, 'utf8'), 'old');
});

test('tags and time ranges filter the input of convert and report', t => {
  const output = path.join(scratch(t), 'out.json.gz');
  succeed(stackwire, ['convert', '--user-tag', 'parse', dart, '-o', output]);
  assert.deepEqual(report(output).tags.user, {parse: 792});
  assert.equal(report(dart, '--to', '1s').samples + report(dart, '--from', '1s').samples, 2749);
  assert.equal(report(dart, '--group-by', 'user-tag').groups[0].name, 'render');
  assert.equal(exec(stackwire, ['report', dart, '--to', '1s', '--from', '2s']).status, 2);
});

test('output near the size limit of DevTools gets a warning that suggests a time range', () => {
  const frames = Array.from({length: 9}, (_, i) => ({functionName: String(i).repeat(60_000)}));
  const samples = frames.map((_, i) => ({timestamp: i, callStack: Array(900).fill(i)}));
  const {stderr} = succeed(stackwire, ['convert', '-', '-o', '/dev/null'], {input: JSON.stringify({frames, samples})});
  assert.match(stderr, /46\d MiB .* --from and --to/);
});

test('diff sets the exit status for CI', t => {
  const [before, after, empty] = files(t, {before: 'a 50\nb 50\n', after: 'a 70\nb 50\n', empty: '[]'});
  const status = (...args) => exec(stackwire, ['diff', ...args]).status;
  assert.equal(status(before, after), 0);
  assert.equal(status(before, after, '--fail-above', '10%'), 1);
  assert.equal(status(before, after, '--fail-above', '25%'), 0);
  assert.equal(status(after, before, '--fail-above', '10%'), 0);
  assert.equal(status(before, empty, '--fail-above', '10%'), 1);
  assert.equal(status(before, after, '--fail-above', 'much'), 2);
});

test("a start-up that Node profiles is covered completely, on one clock with its worker", t => {
  const [script] = files(t, {'burn.cjs': `
    const threads = require('node:worker_threads');
    function burn() { for (const end = Date.now() + 300; Date.now() < end;); }
    burn();
    if (threads.isMainThread) new threads.Worker(__filename);`});
  const folder = scratch(t);
  succeed(process.execPath, ['--cpu-prof', '--cpu-prof-dir', folder, script]);
  const {stdout, stderr} = succeed(stackwire, ['report', '--json', ...fs.readdirSync(folder).map(name => path.join(folder, name))]);
  const result = JSON.parse(stdout);
  assert.match(stderr, /share a clock/);
  assert.deepEqual(result.threads.map(thread => thread.name), ['main', 'worker 1']);
  assert.ok(result.span_us > 550_000, `the span is ${result.span_us}`);
  assert.ok(sumOf(result, 'burn', 'total_samples') > 0);
});
