// What the end-to-end tests share: the built programs, scratch folders, servers and the checks.
import assert from 'node:assert/strict';
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import CDP from 'chrome-remote-interface';
import {asTestUser, giveToTestUser, keepOwnUser, setUpTestUser} from './test_user.mjs';

export const root = path.resolve(path.dirname(fileURLToPath(import.meta.url)), '../../..');
const build = process.env.STACKWIRE_BUILD ?? path.join(root, 'build');
export const stackwire = path.join(build, 'stackwire');
/** A program built from tests/workloads. */
export const workload = name => path.join(build, 'tests', name);
export const fixture = name => path.join(root, 'tests/fixtures', name);

const runtimeCache = path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'stackwire');
setUpTestUser([root, build, runtimeCache, path.dirname(process.execPath)]);

/** Microseconds on the monotonic clock, as traces have them. */
export const now = () => Number(process.hrtime.bigint() / 1000n);

/** A folder that is removed when the test ends. */
export function scratch(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stackwire-test-'));
  giveToTestUser(folder);
  t.after(() => fs.rmSync(folder, {recursive: true, force: true, maxRetries: 5}));
  return folder;
}

/** Skips the test aloud. In CI, that is a failure. */
export function skip(t, reason) {
  assert.ok(!process.env.CI, reason);
  t.skip(reason);
}

/** Whether one of the programs is not on PATH, in which case the test is skipped. */
export function lacks(t, ...programs) {
  const folders = process.env.PATH.split(path.delimiter);
  const missing = programs.find(name => !folders.some(f => fs.existsSync(path.join(f, name))));
  if (missing) skip(t, `${missing} is not installed`);
  return Boolean(missing);
}

/**
 * For a test that needs root, to be called first: its programs then run as root, and not as an
 * ordinary user. Whether the tests are run by somebody else, in which case the test is skipped.
 */
export function lacksRoot(t, reason) {
  if (process.getuid() === 0) keepOwnUser(t);
  else skip(t, `it needs root ${reason}`);
  return process.getuid() !== 0;
}

/** Whether this Node.js has neither --inspect-wait nor script frames, as Debian 12's, in which case the test is skipped. */
export function isOldNode(t) {
  const isOld = parseInt(process.versions.node) < 20;
  if (isOld) skip(t, 'it needs Node.js 20');
  return isOld;
}

/** Whether the command has stackwire record a program, also by way of a shell or a wrapper. */
const recordsLive = (program, args) =>
  /(^|[/\s'])stackwire'? '?(record|top|compare|serve\b.* '?--(pid)?(?![\w-]))/s.test([program, ...args].join(' '));

/** Runs a program to its end: {status, stdout, stderr}. A live recording is an ordinary user's. */
export function exec(program, args, options = {}) {
  const result = spawnSync(program, args.map(String),
      {encoding: 'utf8', timeout: 120_000, maxBuffer: 1 << 30, ...recordsLive(program, args) ? asTestUser(options) : options});
  assert.ifError(result.error);
  return result;
}

/** The same, for a program that must succeed. */
export function succeed(program, args, options) {
  const result = exec(program, args, options);
  assert.equal(result.status, 0, `${program} ${args.join(' ')}\n${result.stdout}${result.stderr}`);
  return result;
}

/** `stackwire report --json`. */
export const report = (...args) => JSON.parse(succeed(stackwire, ['report', '--json', ...args]).stdout);

/** The report of trace events, as a client collects them. */
export const reportOf = events =>
  JSON.parse(succeed(stackwire, ['report', '--json', '-'], {input: JSON.stringify(events)}).stdout);

/** The sum of one column over a report's functions with this name. */
export const sumOf = ({functions}, name, column = 'self_us') =>
  functions.filter(row => row.name === name).reduce((sum, row) => sum + row[column], 0);

export function assertNear(actual, expected, tolerance, what) {
  assert.ok(Math.abs(actual - expected) <= tolerance,
      `${what} is ${actual}, not within ${tolerance} of ${expected}`);
}

/**
 * Runs a measurement whose assertions are about a statistical share, and so fail now and then by chance. If one does, the
 * whole measurement is made again, which is said aloud. A biased result fails every time.
 */
export async function measuredAgain(t, measure, tries = 4) {
  try {
    return await measure();
  } catch (error) {
    if (tries === 1 || !(error instanceof assert.AssertionError)) throw error;
    t.diagnostic(`measured again, after: ${error.message}`);
    return measuredAgain(t, measure, tries - 1);
  }
}

/** Polls until `test` gives something true, and returns that. */
export async function until(what, test, seconds = 30) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
    const result = await test();
    if (result) return result;
  }
  assert.fail(`timed out: ${typeof what === 'function' ? what() : what}`);
}

/** Starts a program, as an ordinary user, that is ended with the test. `out` and `err` grow with what it prints. */
export function start(t, program, args, options = {}) {
  const child = spawn(program, args.map(String), asTestUser(options));
  const running = {child, pid: child.pid, out: '', err: '', exited: once(child, 'exit')};
  child.stdout?.on('data', text => { running.out += text; });
  child.stderr?.on('data', text => { running.err += text; });
  /** Resolves to the match, once the program has printed it on either stream. */
  running.printed = pattern => until(() => `${pattern} in: ${running.out}${running.err}`,
      () => pattern.exec(running.out + running.err));
  /** Resolves to the exit status. */
  running.stop = async (signal = 'SIGTERM') => {
    child.kill(signal);
    const lastResort = setTimeout(() => child.kill('SIGKILL'), 15_000);
    const [status] = await running.exited;
    clearTimeout(lastResort);
    return status;
  };
  t.after(() => running.stop());
  return running;
}

/** `stackwire serve` on a port of its own, once it listens. `page` is its first target's websocket. */
export async function serve(t, ...args) {
  const server = start(t, stackwire, ['serve', '--port', 0, ...args]);
  const [, port] = await server.printed(/DevTools listening on ws:\/\/[^:]+:(\d+)\//);
  server.port = Number(port);
  server.targets = () => CDP.List({host: '127.0.0.1', port: server.port});
  server.page = (await server.targets())[0].webSocketDebuggerUrl;
  return server;
}

/** Connects to a target and starts tracing. The result's `stop()` gives {events, dataLossOccurred}. */
export async function startTracing(t, websocket) {
  const client = await CDP({target: websocket, local: true});
  t.after(() => client.close());
  const batches = [];
  client.on('Tracing.dataCollected', ({value}) => batches.push(value));
  await client.send('Tracing.start', {});
  return {client, async stop() {
    const complete = once(client, 'Tracing.tracingComplete');
    await client.send('Tracing.end');
    const [{dataLossOccurred}] = await complete;
    return {events: batches.flat(), dataLossOccurred};
  }};
}

/** Runs a script of checks/, which must pass, and resolves to what it printed. */
export async function check(t, script, ...args) {
  const running = start(t, process.execPath, [path.join(root, 'tests/e2e/support/checks', script), ...args], {uid: process.getuid()});
  const [status] = await once(running.child, 'close');
  assert.equal(status, 0, running.out + running.err);
  return running.out;
}

/** build/screenshots/NAME.png */
export function screenshotPath(name) {
  fs.mkdirSync(path.join(build, 'screenshots'), {recursive: true});
  return path.join(build, 'screenshots', `${name}.png`);
}

/** What the real Performance panel drew. It leaves a screenshot of this name. */
export async function panel(t, name, ...args) {
  return JSON.parse(await check(t, 'panel.mjs', ...args, '--screenshot', screenshotPath(name)));
}
