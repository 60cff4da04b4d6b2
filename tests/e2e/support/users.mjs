// Helpers for the tests that run programs as several users.
import fs from 'node:fs';
import path from 'node:path';
import {scratch, skip, stackwire, start, succeed} from './harness.mjs';

/** No accounts have these ids. */
export const ALICE = 61_001;
export const BOB = 61_002;
export const NOBODY = 65_534;
export const asRoot = {uid: 0, gid: 0};
export const as = uid => ({uid, gid: uid});

/** Skips the test, and returns true, if it cannot switch users. */
export function cannotSwitchUsers(t) {
  if (process.getuid() !== 0) skip(t, 'it needs root, to run programs as several users');
  return process.getuid() !== 0;
}

/** A scratch folder of root's that every user can enter. */
export function publicFolder(t) {
  const folder = scratch(t);
  fs.chownSync(folder, 0, 0);
  fs.chmodSync(folder, 0o755);
  return folder;
}

/** Compiles C as root, and gives the path of the program. */
export function compile(folder, name, text, ...flags) {
  fs.writeFileSync(path.join(folder, `${name}.c`), text);
  succeed('gcc', ['-g', '-O0', ...flags, `${name}.c`, '-o', name], {cwd: folder});
  return path.join(folder, name);
}

/** `stackwire serve`, behind a wrapper such as setpriv. `url` is its page, and `port` its port. */
export async function serveAs(t, options, args, wrapper = []) {
  const [program, ...words] = [...wrapper, stackwire, 'serve', '--port', 0, ...args];
  const server = start(t, program, words, options);
  [, server.url] = await server.printed(/download: (http:\S+)\n/);
  server.port = Number(new URL(server.url).port);
  return server;
}
