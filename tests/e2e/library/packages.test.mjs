// The .deb and the installed library, used outside the checkout.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertTinyRecords, download, example} from '../support/embedded.mjs';
import {lacks, measuredAgain, report, root, scratch, stackwire, start, succeed, sumOf, workload} from '../support/harness.mjs';
import {assertKnownSplit, selfTimesOf} from '../support/native.mjs';

const build = path.dirname(stackwire);

test('the .deb declares its dependencies, and its stackwire records known_split', t => {
  if (lacks(t, 'dpkg-deb', 'dpkg-shlibdeps')) return;
  const cwd = scratch(t);
  succeed('cpack', ['--config', path.join(build, 'CPackConfig.cmake'), '-B', cwd], {cwd});
  const deb = fs.readdirSync(cwd).find(name => name.endsWith('.deb'));
  const field = name => succeed('dpkg-deb', ['--field', deb, name], {cwd}).stdout.trim();
  for (const library of ['libboost-url', 'libdw', 'libfmt', 'libsimdjson', 'libspdlog', 'libzstd']) assert.match(field('Depends'), new RegExp(library));

  succeed('dpkg-deb', ['--extract', deb, 'root'], {cwd});
  fs.copyFileSync(workload('known_split'), path.join(cwd, 'known_split'));
  const run = (...args) => succeed(path.join(cwd, 'root/usr/bin/stackwire'), args, {cwd}).stdout;
  assert.equal(run('--version'), `stackwire ${field('Version')}\n`);
  for (const command of [[], ['serve'], ['record'], ['convert'], ['report'], ['diff']]) {
    assert.match(run(...command, '--help'), new RegExp(`Examples:\n  stackwire ${command}`));
  }
  return measuredAgain(t, () => {
    run('record', '-o', 'trace.json', '--rate', 4000, '--', './known_split', '--seconds', 2);
    assertKnownSplit(t, selfTimesOf(JSON.parse(run('report', '--json', 'trace.json'))));
  });
});

test('against an installed prefix', async t => {
  const cwd = scratch(t);
  const prefix = path.join(cwd, 'prefix');
  succeed('cmake', ['--install', build, '--prefix', prefix]);

  await t.test('the headers and the library expose none of their dependencies', () => {
    const headers = path.join(prefix, 'include/stackwire');
    for (const name of fs.readdirSync(headers)) {
      assert.doesNotMatch(fs.readFileSync(path.join(headers, name), 'utf8'), /#include (?!<(stackwire\/\w+\.h|\w+)>)/);
    }
    const symbols = succeed('nm', ['-DCj', '--defined-only', path.join(build, 'libstackwire.so')]).stdout;
    assert.match(symbols, /^stackwire::Server::/m);
    assert.doesNotMatch(symbols, /boost|fmt|nlohmann|simdjson|embed::|^std::/m);
  });

  // One project builds both the example and the lines that open the manual.
  const lines = /```cpp\n(.*?)```/s.exec(fs.readFileSync(path.join(root, 'docs/reference/embedding.md'), 'utf8'))[1];
  fs.cpSync(example('embed'), path.join(cwd, 'source'), {recursive: true});
  fs.writeFileSync(path.join(cwd, 'source/opening.cpp'), lines.replace('start, stop}}', '$&, .port = 0'));
  fs.appendFileSync(path.join(cwd, 'source/CMakeLists.txt'),
      'add_executable(opening opening.cpp)\ntarget_link_libraries(opening stackwire::stackwire)\n');
  succeed('cmake', ['-S', 'source', '-B', 'out', '-G', 'Ninja', `-DCMAKE_PREFIX_PATH=${prefix}`], {cwd});
  succeed('cmake', ['--build', 'out'], {cwd});

  await t.test('examples/embed builds and is recorded', t => assertTinyRecords(t, path.join(cwd, 'out/tiny')));

  await t.test('the 20-line example in docs/reference/embedding.md builds and is recorded', async t => {
    assert.ok(lines.trim().split('\n').length <= 20);
    const program = start(t, path.join(cwd, 'out/opening'), []);
    const [, address] = await program.printed(/ws=([^/]+)\//);
    assert.ok(sumOf(report(await download(t, `http://${address}/`, 0.5)), 'render') > 0);
    program.child.stdin.end();
    assert.deepEqual(await program.exited, [0, null]);
  });
});
