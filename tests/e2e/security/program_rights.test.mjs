// A privileged stackwire reads nothing on a program's behalf that the program could not read itself.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {exec, isOldNode, lacks, report, skip, stackwire, start, startTracing, succeed} from '../support/harness.mjs';
import {ALICE, BOB, as, asRoot, cannotSwitchUsers, compile, publicFolder, serveAs} from '../support/users.mjs';

const GROUP = 61_100;
const SPIN = 'for (volatile int i = 0; i < 1000000; i++);';
const AS_ALICE = ['setpriv', `--reuid=${ALICE}`, `--regid=${ALICE}`, `--groups=${GROUP}`];
const CAPABILITIES = '+dac_read_search,+sys_ptrace,+perfmon';
const AS_A_SERVICE = ['setpriv', `--reuid=${BOB}`, `--regid=${BOB}`, '--clear-groups',
  `--inh-caps=${CAPABILITIES}`, `--ambient-caps=${CAPABILITIES}`];
const cannotRun = t => cannotSwitchUsers(t) || lacks(t, 'gcc', 'setpriv', 'python3');

function put(file, mode, uid = 0, gid = 0, text = `the text of ${file}\n`) {
  fs.writeFileSync(file, text);
  fs.chownSync(file, uid, gid);
  fs.chmodSync(file, mode);
  return file;
}

/** Gives Alice an entry in the ACL of a file that its owner, and perhaps everyone, can read. */
const setAcl = (file, alice, others) => succeed('python3', ['-c', `import os, struct
entries = [(1, 6, -1), (2, ${alice}, ${ALICE}), (4, 0, -1), (16, 4, -1), (32, ${others}, -1)]
os.setxattr('${file}', 'system.posix_acl_access', struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *e) for e in entries))`]);

/** A program that spins for ever in a function of each of these files. */
const naming = (folder, files, name = 'app') => compile(folder, name,
    `${files.map((file, i) => `#line 1 "${file}"\nvoid f${i}(void) { ${SPIN} }`).join('\n')}
    int main(void) { for (;;) { ${files.map((_, i) => `f${i}();`).join(' ')} } }`);

/** Records until every one of the files has samples. The result tells which of them the API serves. */
async function recordNaming(server, files) {
  for (let attempt = 0; attempt < 20; ++attempt) {
    const {id} = await (await fetch(`${server.url}api/targets/default/record?seconds=0.4`, {method: 'POST'})).json();
    const get = route => fetch(`${server.url}api/recordings/${id}/${route}`);
    const {functions} = await (await get('report')).json();
    if (!files.every(file => functions.some(({url}) => url === `file://${file}`))) continue;
    return async () => {
      const replies = await Promise.all(files.map(async file => (await get(`source?url=file://${file}`)).text()));
      return files.filter((_, i) => replies[i].includes('the text of'));
    };
  }
  assert.fail(`not all files were sampled: ${server.err}`);
}

for (const [who, wrapper] of [['root', []], ['a service with capabilities', AS_A_SERVICE]]) {
  test(`${who} serves exactly the source files that the program can read`, async t => {
    if (cannotRun(t)) return;
    const folder = publicFolder(t);
    const at = name => path.join(folder, name);
    fs.mkdirSync(at('closed'), {mode: 0o700});
    fs.symlinkSync(at('root.c'), at('link.c'));
    fs.symlinkSync('closed/../public.c', at('through.c'));
    setAcl(put(at('granted.c'), 0o600), 4, 0);
    setAcl(put(at('denied.c'), 0o644), 0, 4);
    const files = [put(at('public.c'), 0o644), put(at('own.c'), 0o600, ALICE), put(at('group.c'), 0o640, 0, GROUP),
      at('granted.c'), put(at('root.c'), 0o640), put(at('service.c'), 0o600, BOB), put(at('closed/open.c'), 0o644),
      put(at('all_but_group.c'), 0o604, 0, GROUP), at('link.c'), at('through.c'), at('denied.c'),
      `/proc/${process.pid}/root${at('public.c')}`.replace(/public/, 'closed/open')];
    const readable = files.filter(file => exec(AS_ALICE[0], [...AS_ALICE.slice(1), 'cat', file]).status === 0);
    assert.deepEqual(readable, files.slice(0, 4));

    const app = start(t, AS_ALICE[0], [...AS_ALICE.slice(1), naming(folder, files)], asRoot);
    const server = await serveAs(t, asRoot, ['--pid', app.pid], wrapper);
    const served = await recordNaming(server, files);
    assert.deepEqual(await served(), readable);

    const [{webSocketDebuggerUrl}] = await (await fetch(`${server.url}json/list`)).json();
    const tracing = await startTracing(t, webSocketDebuggerUrl);
    await recordNaming(server, files);
    await tracing.stop();
    const scripts = [];
    tracing.client.on('Debugger.scriptParsed', script => scripts.push(script));
    await tracing.client.send('Debugger.enable');
    const inDevTools = [];
    for (const {scriptId, url} of scripts) {
      const {scriptSource} = await tracing.client.send('Debugger.getScriptSource', {scriptId});
      if (scriptSource.includes('the text of')) inDevTools.push(url.slice('file://'.length));
    }
    assert.deepEqual(inDevTools.sort(), [...readable].sort());

    await app.stop();
    fs.rmSync(at('own.c'));
    fs.symlinkSync(at('root.c'), at('own.c'));
    assert.deepEqual(await served(), readable.filter(file => file !== at('own.c')), 'after the program has gone');
  });
}

test('each process of a tree has its own rights, and root in a chroot has none outside', async t => {
  if (cannotRun(t)) return;
  const folder = publicFolder(t);
  const [ofRoot, ofChild, ofJailed] = ['root', 'child', 'jailed'].map(name => put(path.join(folder, `${name}_only.c`), 0o600));
  fs.mkdirSync(path.join(folder, 'jail'));
  const jailed = compile(folder, 'jailed', `int chroot(const char*);\n#line 1 "${ofJailed}"
    int main(void) { if (chroot("${folder}/jail") == 0) for (;;); }`);
  const dies = 'setpriv --pdeathsig KILL';
  const app = start(t, 'sh', ['-c', `${AS_ALICE.join(' ')} --pdeathsig KILL ${naming(folder, [ofChild], 'child')} &
    ${dies} ${jailed} & exec ${naming(folder, [ofRoot])}`], asRoot);
  const server = await serveAs(t, asRoot, ['--pid', app.pid]);
  assert.deepEqual(await (await recordNaming(server, [ofRoot, ofChild, ofJailed]))(), [ofRoot]);
});

const INLINING = `static inline __attribute__((always_inline)) void hidden_name(void) { ${SPIN} }
  int main(void) { for (;;) hidden_name(); }`;
for (const [kind, tools, build] of [
  ['a debug link', ['objcopy'], folder => {
    compile(folder, 'app', INLINING);
    succeed('sh', ['-c', 'objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app'], {cwd: folder});
    return 'app.debug';
  }],
  ['a .dwo file', [], folder => {
    compile(folder, 'app', INLINING, '-gsplit-dwarf');
    return fs.readdirSync(folder).find(name => name.endsWith('.dwo'));
  }],
  ['a dwz file', ['dwz'], folder => {
    // libdw does not open a dwz file that has only strings, so the two programs share a type.
    compile(folder, 'app', `#include <stdio.h>\nFILE* shared;\n${INLINING}`);
    succeed('sh', ['-c', `cp app twin && dwz -m ${folder}/shared.debug app twin`], {cwd: folder});
    return 'shared.debug';
  }],
]) {
  test(`${kind} is read only if the program can read it`, t => {
    if (cannotRun(t) || lacks(t, ...tools)) return;
    const folder = publicFolder(t);
    const debugFile = path.join(folder, build(folder));
    const app = start(t, path.join(folder, 'app'), [], as(ALICE));
    const hasName = mode => {
      fs.chmodSync(debugFile, mode);
      succeed(stackwire, ['record', '--pid', app.pid, '--duration', '0.3s', '-o', path.join(folder, 'trace.json')], asRoot);
      const {samples, functions} = report(path.join(folder, 'trace.json'));
      assert.ok(samples > 0);
      return functions.some(({name}) => name === 'hidden_name');
    };
    assert.deepEqual([hasName(0o644), hasName(0o600)], [true, false]);
  });
}

test('a program that gave up its privileges keeps the names of the files that it has mapped', async t => {
  if (cannotRun(t)) return;
  const folder = publicFolder(t);
  fs.chmodSync(folder, 0o700);
  const library = compile(folder, 'libspin.so', `void in_library(void) { for (;;); }`, '-shared', '-fPIC');
  const program = compile(folder, 'app', `#include <unistd.h>\nvoid in_library(void);
    int main(void) { if (setuid(${ALICE}) == 0 && write(1, "dropped", 7)) in_library(); }`, '-Wl,--no-as-needed', library);
  const app = start(t, program, [], asRoot);
  await app.printed(/dropped/);
  succeed(stackwire, ['record', '--pid', app.pid, '--duration', '0.3s', '-o', path.join(folder, 'trace.json')], asRoot);
  assert.equal(report(path.join(folder, 'trace.json')).functions[0].name, 'in_library');
});

for (const how of ['--pid', '--cdp']) {
  test(`with ${how}, a source map is read only if the program can read it`, async t => {
    if (cannotSwitchUsers(t) || isOldNode(t)) return;
    if (exec(process.execPath, ['-v'], as(ALICE)).status !== 0) return skip(t, 'other users cannot run Node.js');
    const folder = publicFolder(t);
    const map = put(path.join(folder, 'app.js.map'), 0o644, 0, 0,
        JSON.stringify({version: 3, sources: ['original.ts'], names: [], mappings: 'AAAA'}));
    const script = put(path.join(folder, 'app.js'), 0o644, 0, 0,
        'function grind() { for (let i = 0; i < 1e7; i++); } setInterval(grind); console.log("up");\n//# sourceMappingURL=app.js.map');
    const app = start(t, process.execPath, ['--inspect=127.0.0.1:0', script], as(ALICE));
    const [, port] = await app.printed(/ws:\/\/127.0.0.1:(\d+)/);
    await app.printed(/up\n/);
    const fileOfGrind = owner => {
      put(map, 0o600, owner, 0, fs.readFileSync(map));
      const trace = path.join(folder, 'trace.json');
      succeed(stackwire, ['record', how, how === '--pid' ? app.pid : `127.0.0.1:${port}`, '--duration', '0.6s', '-o', trace], asRoot);
      return path.basename(report(trace).functions.find(({name}) => name === 'grind').url);
    };
    assert.deepEqual([fileOfGrind(ALICE), fileOfGrind(0)], ['original.ts', 'app.js']);
  });
}
