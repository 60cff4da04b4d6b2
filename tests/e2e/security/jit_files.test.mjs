// A perf map or a jitdump names compiled code only if it is the process's own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {lacks, report, stackwire, start, succeed} from '../support/harness.mjs';
import {ALICE, BOB, as, asRoot, cannotSwitchUsers, compile, publicFolder} from '../support/users.mjs';

/** It loops in anonymous memory at a fixed address. Given a folder, it maps a jitdump there. */
const JIT = String.raw`#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char** argv) {
  char* code = mmap((void*)0x10000000, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), name[4096];
#ifdef __x86_64__
  memcpy(code, "\xeb\xfe", 2);
#else
  memcpy(code, "\0\0\0\x14", 4);
#endif
  __builtin___clear_cache(code, code + 4);
  if (argc > 1) {
    sprintf(name, "%s/jit-%d.dump", argv[1], getpid());
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(name, O_RDWR | O_CREAT, 0644), 0);
  }
  write(1, "up", 2);
  ((void (*)(void))code)();
}`;

/** A header, and one record that loads 16 bytes of code. */
function jitDump(name) {
  const bytes = Buffer.alloc(96 + name.length + 1 + 16);
  [0x4A695444, 1, 40].forEach((field, i) => bytes.writeUInt32LE(field, 4 * i));
  bytes.writeUInt32LE(bytes.length - 40, 44);
  [0x10000000n, 0x10000000n, 16n].forEach((field, i) => bytes.writeBigUInt64LE(field, 64 + 8 * i));
  bytes.write(name, 96);
  return bytes;
}

for (const kind of ['perf map', 'jitdump']) {
  test(`a ${kind} that is another user's, a link or too old is ignored, and a warning says why`, async t => {
    if (cannotSwitchUsers(t) || lacks(t, 'gcc')) return;
    const folder = publicFolder(t);
    fs.chmodSync(folder, 0o777);
    const app = start(t, compile(folder, 'app', JIT), kind === 'jitdump' ? [folder] : [], as(ALICE));
    await app.printed(/up/);
    const file = kind === 'jitdump' ? path.join(folder, `jit-${app.pid}.dump`) : `/tmp/perf-${app.pid}.map`;
    t.after(() => fs.rmSync(file, {force: true}));
    const content = kind === 'jitdump' ? jitDump('compiled') : '10000000 10 compiled\n';
    fs.writeFileSync(file, content);
    const recorded = () => {
      const trace = path.join(folder, 'trace.json');
      succeed(stackwire, ['record', '--pid', app.pid, '--duration', '0.2s', '-o', trace], asRoot);
      const {functions, warnings} = report(trace);
      return [functions[0].name, ...warnings.filter(text => text.startsWith(file))].join(': ');
    };

    fs.chownSync(file, ALICE, ALICE);
    assert.equal(recorded(), 'compiled');
    fs.chownSync(file, BOB, BOB);
    assert.match(recorded(), /^\[jit\]: .* was ignored, because it is owned by another user, uid 61002/);
    fs.chownSync(file, ALICE, ALICE);
    const lastMonth = new Date(Date.now() - 30 * 86_400_000);
    fs.utimesSync(file, lastMonth, lastMonth);
    assert.match(recorded(), /^\[jit\]: .* because it is older than the process/);
    if (kind === 'jitdump') return;  // The kernel reports the mapping of a replaced file as deleted.
    const target = path.join(folder, 'target');
    fs.writeFileSync(target, content);
    fs.chownSync(target, ALICE, ALICE);
    fs.rmSync(file);
    fs.symlinkSync(target, file);
    fs.lchownSync(file, ALICE, ALICE);
    assert.match(recorded(), /^\[jit\]: .* because it is a symbolic link/);
  });
}
