// Root passes every permission check of the kernel, and so hides the faults that users meet. When a
// test file is run by root, its live recordings and their programs run as an ordinary user.
import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';

/** No account has this id, so `nobody` is free to be the stranger in a test. */
const ID = 64_321;

/** Benchmarks share the harness, and must run stackwire as the same user as its peers. */
const canSwitch = process.getuid() === 0 && /\.test\.mjs$/.test(process.argv[1]);
let home;
let testsThatNeedRoot = 0;
const scratchFolders = new Set();

const isClosed = folder => folder !== '/' && (!(fs.statSync(folder).mode & 0o001) || isClosed(path.dirname(folder)));

/**
 * Makes sure that the user can reach these folders. If one lies under a closed one, such as /root,
 * this runs the test file again in a mount namespace where it does not, and never returns.
 */
export function setUpTestUser(folders) {
  if (!canSwitch) return;
  // A runtime may be installed later, and its cache must be exposed by then.
  for (const folder of folders) fs.mkdirSync(folder, {recursive: true});
  const closed = folders.map(folder => fs.realpathSync(folder)).filter(isClosed);
  if (closed.length > 0) {
    if (spawnSync('unshare', ['--mount', 'true']).status !== 0) {
      const reason = `the live tests run as root: others cannot enter ${closed[0]}, and mount namespaces are not allowed`;
      assert.ok(!process.env.CI, reason);
      return console.warn(reason);
    }
    const expose = fileURLToPath(new URL('expose-folders', import.meta.url));
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    const {status} = spawnSync('setpriv', ['--pdeathsig', 'TERM', 'unshare', '--mount', expose, ...closed, '--', ...again], {stdio: 'inherit'});
    process.exit(status ?? 1);
  }
  home = fs.mkdtempSync(path.join(os.tmpdir(), 'stackwire-home-'));
  fs.chownSync(home, ID, ID);
  process.on('exit', () => fs.rmSync(home, {recursive: true, force: true, maxRetries: 5}));
}

const isSwitching = () => home !== undefined && testsThatNeedRoot === 0;

/** Gives a folder to the test user. Files that root creates there are handed over each time a program of that user starts. */
export function giveToTestUser(folder) {
  if (!isSwitching()) return;
  fs.chownSync(folder, ID, ID);
  scratchFolders.add(folder);
}

function handOverScratchFiles() {
  for (const folder of scratchFolders) {
    // A test may have taken the folder back, or removed it. Files may vanish meanwhile, which does no harm.
    if (fs.statSync(folder, {throwIfNoEntry: false})?.uid === ID) spawnSync('chown', ['-R', '--from=0', `${ID}:${ID}`, folder]);
  }
}

/** The options of `spawn` that run a program as the user. A `uid` among them is kept. */
export function asTestUser(options = {}) {
  if (!isSwitching() || options.uid !== undefined) return options;
  handOverScratchFiles();
  const env = options.env ?? process.env;
  return {...options, uid: ID, gid: ID, env: {...env, HOME: env.HOME === process.env.HOME ? home : env.HOME}};
}

/** Until the test ends, its programs run as the user who runs the tests. */
export function keepOwnUser(t) {
  ++testsThatNeedRoot;
  t.after(() => { --testsThatNeedRoot; });
}
