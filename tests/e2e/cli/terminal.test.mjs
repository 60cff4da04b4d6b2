// The terminal output of report and diff, and the defaults of record.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, exec, lacks, report, scratch, stackwire, succeed, sumOf} from '../support/harness.mjs';
import {costs, knownSplit, recorded} from '../support/native.mjs';

function folded(folder, name, text) {
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

test('callers, trees and lines are those of go tool pprof', t => {
  if (lacks(t, 'go')) return;
  const file = path.join(scratch(t), 'cpu.pb.gz');
  succeed(stackwire, ['convert', recorded(t, '--no-waits', '--', ...knownSplit(1)).file, '-o', file]);
  const pprof = (...args) => succeed('go', ['tool', 'pprof', '-symbolize=none', '-unit=ns', '-nodefraction=0', '-edgefraction=0', '-nodecount=0', ...args, file]).stdout;
  const edgesIn = text => [...text.matchAll(/(\d+)ns +[\d.]+% \| {3}(.+?)(?: \((?:partial-)?inline\))?$/gm)].map(([, total, name]) => [name, Number(total)]).sort();
  const rowsOf = rows => rows.map(row => [row.name, row.total]).sort();
  const aroundOf = (text, name) => text.split(/^-+\+-+$/m).find(box => box.includes(`| ${name}\n`)).split(new RegExp(`^.*\\| ${name}$`, 'm')).map(edgesIn);

  for (const name of ['worker_main', 'chain_05', 'hot_60']) {
    const {callers, callees} = report(file, '--callers', name);
    assert.deepEqual([rowsOf(callers), rowsOf(callees)], aroundOf(pprof(`-peek=^${name}$`), name), name);
  }
  const nodesOf = nodes => nodes.flatMap(node => [node, ...nodesOf(node.children)]);
  const worker = nodesOf([report(file, '--tree').tree].flat()).filter(node => node.name === 'worker_main');
  assert.deepEqual(rowsOf(worker.flatMap(node => node.children)), aroundOf(pprof('-tree'), 'worker_main')[1]);

  const listed = [...pprof('-list=^worker_main$').matchAll(/^ +(\.|\d+)(?:ns)? +(\d+)ns +(\d+):/gm)].map(([, self, total, line]) => [+line, +self || 0, +total]);
  assert.ok(listed.length > 0);
  assert.deepEqual(report(file, '--lines', 'worker_main').lines.map(row => [row.line, row.self, row.total]), listed);
});

test('record and report lead with the slow line, until its file is edited', t => {
  const script = path.join(scratch(t), 'etl.py');
  const source = 'import json, time\nrows = [list(range(99))] * 999\nwhile time.process_time() < 0.5:\n    json.dumps(rows)\n';
  fs.writeFileSync(script, source);
  const {file, stderr, report: result} = recorded(t, '--', '/usr/bin/python3', script);
  const text = (...args) => succeed(stackwire, ['report', file, ...args]).stdout;
  for (const screen of [stderr.slice(stderr.indexOf('stackwire: wrote')), text()]) {
    assert.match(screen, /^The program (computed|was kept from running): /m);
    assert.match(screen, /own code.*\n.* etl\.py:4 +json\.dumps\(rows\)/);
    assert.ok(screen.split('\n').length <= 24, screen);
  }
  assert.ok(text('--full').split('\n').length > result.functions.length);
  assert.deepEqual([result.own_lines[0].line, result.commands[0].title], [4, 'python3 etl.py']);
  assert.equal(report(file, '--own', '--group-by', 'line').groups[0].self, result.own_lines[0].self);
  assert.match(report(file, '--own-path', 'json', '--group-by', 'line').groups[0].name, /^encoder\.py:/);
  assert.match(text('--lines', 'etl.py'), /ms +4 +json\.dumps/);

  fs.writeFileSync(script, `import innocent\n${source}`);
  for (const screen of [text(), text('--lines', 'etl.py')]) {
    assert.match(screen, /has changed since the recording/);
    assert.doesNotMatch(screen, /while time/);
  }
});

test('processes are told apart by their scripts, and by the titles that they set', t => {
  const script = path.join(scratch(t), 'pool.pl');
  fs.writeFileSync(script, 'if (fork) { wait } else { $0 = "pool: writer"; 1 while (times)[0] < 0.6 }');
  const {file, report: result} = recorded(t, '--', 'perl', script);
  assert.equal(result.commands.length, 2);
  assert.match(result.commands[0].title, /pool: writer$/);
  assert.equal(result.commands[1].title, 'perl pool.pl');
  assert.equal(report(file, '--process', 'writer').threads.length, 1);
});

test('an unknown function name gets suggestions, and a long name is shortened', t => {
  const long = `ns::Table<${'std::pair<int, long>, '.repeat(40)}int>::find`;
  const file = folded(scratch(t), 'a.folded', `main;parse_line 5\nmain;${long} 9\n`);
  const {status, stderr} = exec(stackwire, ['report', file, '--callers', 'prase_line']);
  assert.equal(status, 1);
  assert.match(stderr, /parse_line/);
  assert.match(succeed(stackwire, ['report', file]).stdout, /ns::Table<…>::find/);
  assert.ok(succeed(stackwire, ['report', file, '--full']).stdout.includes(long));
  assert.deepEqual(report(file, '--sort', 'total').functions[0].name, 'main');
  assert.equal(report(file, '--ignore', 'Table').metric.total, report(file, '--focus', 'parse').metric.total);
});

test('the command line adds advice about options to a diagnostic, and saved files do not have it', t => {
  const folder = scratch(t);
  const [file, trace] = [folded(folder, 'a.folded', 'main;a 5\nmain;b 9\nmain;c 7\n'), path.join(folder, 'trace.json')];
  const {stderr} = succeed(stackwire, ['convert', file, '--max-entries', '2', '-o', trace]);
  assert.match(stderr, /Downsampled from .*--max-entries/);
  assert.doesNotMatch(fs.readFileSync(trace, 'utf8'), /--max-entries/);
  const {diagnostics, warnings} = report(trace);
  assert.deepEqual(diagnostics.map(({code, severity}) => [code, severity]), [['only_counts', 'warning'], ['downsampled', 'warning']]);
  assert.deepEqual(diagnostics.map(({text}) => text), warnings);
  assert.match(warnings[1], /--max-entries/);
  assert.match(succeed(stackwire, ['report', file, '--tree', '--top', '2']).stdout, /not shown\. --focus, --top or --full/);
});

test('record needs no -- and no -o, and a mistyped word gets a suggestion', t => {
  const cwd = scratch(t);
  const {stderr} = succeed(stackwire, ['record', ...costs('cpu', 5000)], {cwd});
  const [name] = fs.readdirSync(cwd);
  assert.ok(name.includes('costs') && stderr.includes(name), stderr);
  assert.ok(sumOf(report(path.join(cwd, name)), 'work') > 0);
  assert.match(exec(stackwire, ['reprot', name]).stderr, /report/);
  assert.match(exec(stackwire, ['report', '--calers', 'x', name], {cwd}).stderr, /--callers/);
});

test("the output file's extension chooses its format", t => {
  const folder = scratch(t);
  const {file, report: wanted} = recorded(t, '--', ...costs('cpu', 10_000));
  // A cpuprofile has no weights. It has only the bars, and the end of the recording cuts up to five samples off those.
  for (const [ending, format, toleranceUs] of [['speedscope.json', 'speedscope', 1], ['cpuprofile', 'cpuprofile', 5500], ['pb.gz', 'pprof', 1]]) {
    succeed(stackwire, ['convert', file, '-o', path.join(folder, `out.${ending}`)]);
    const result = report(path.join(folder, `out.${ending}`));
    assert.equal(result.format, format);
    assertNear(sumOf(result, 'work'), sumOf(wanted, 'work'), toleranceUs, format);
  }
  succeed(stackwire, ['convert', folded(folder, 'in', 'main;<script>&x 3\n'), '-o', path.join(folder, 'out.svg')]);
  const text = succeed('python3', ['-c', 'import sys, xml.etree.ElementTree as x; print("".join(x.parse(sys.argv[1]).getroot().itertext()))', path.join(folder, 'out.svg')]).stdout;
  assert.match(text, /<script>&x/);
});

test('top shows the busiest function as the program runs', () => {
  assert.match(succeed(stackwire, ['top', '--refresh', '0.3s', '--', ...costs('cpu', 100_000)]).stdout, /\d+\.\d%.* work /);
});

test('functions with the same name stay apart, and match across folders and shifted lines', t => {
  const folder = scratch(t);
  const stacks = (top, shift, header, list) =>
    `render (${top}/Header/index.js:${3 + shift}) ${header}\nrender (${top}/List/index.js:${3 + shift}) ${list}\n`;
  const {stdout} = succeed(stackwire, ['diff', '--json', folded(folder, 'a', stacks('/ci/1', 0, 100, 400)), folded(folder, 'b', stacks('/ci/2', 1, 400, 100))]);
  assert.deepEqual(JSON.parse(stdout).functions.map(row => row.url.split('/').at(-2)).sort(), ['Header', 'List']);
});

test('record --runs numbers its files', t => {
  const cwd = scratch(t);
  succeed(stackwire, ['record', '--runs', 2, '-o', 'old.json', '--', ...costs('cpu', 100)], {cwd});
  assert.deepEqual(fs.readdirSync(cwd), ['old-1.json', 'old-2.json']);
});
