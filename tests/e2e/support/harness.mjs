// Helpers for all end-to-end tests: the built programs, scratch folders, servers and assertions.
import assert from 'node:assert/strict';
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';
import CDP from 'chrome-remote-interface';
import {asTestUser, giveToTestUser, keepOwnUser, setUpTestUser} from './test_user.mjs';
import {until} from './waiting.mjs';

export {until};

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

const remove = folder => fs.rmSync(folder, {recursive: true, force: true, maxRetries: 5});

/** A folder that is removed when the test ends. */
export function scratch(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stackwire-test-'));
  giveToTestUser(folder);
  t.after(() => {
    // The test's programs are ended by later hooks, so they may still be writing. An error here would skip those hooks.
    try {
      remove(folder);
    } catch {
      process.once('exit', () => remove(folder));
    }
  });
  return folder;
}

/** Writes a file into a scratch folder, and returns its path. Content that is not text or bytes is written as JSON. */
export function fileWith(t, content) {
  const file = path.join(scratch(t), 'input');
  fs.writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}

/** Skips the test and prints the reason. In CI, the test fails instead. */
export function skip(t, reason) {
  assert.ok(!process.env.CI, reason);
  t.skip(reason);
}

/** Skips the test, and returns true, if one of the programs is not on PATH. */
export function lacks(t, ...programs) {
  const folders = process.env.PATH.split(path.delimiter);
  const missing = programs.find(name => !folders.some(f => fs.existsSync(path.join(f, name))));
  if (missing) skip(t, `${missing} is not installed`);
  return Boolean(missing);
}

/**
 * Call this first in a test that needs root. Its programs then run as root, and not as an
 * ordinary user. If the tests are not run by root, it skips the test and returns true.
 */
export function lacksRoot(t, reason) {
  if (process.getuid() === 0) keepOwnUser(t);
  else skip(t, `it needs root ${reason}`);
  return process.getuid() !== 0;
}

/** Skips the test, and returns true, before Node.js 20. Those versions have no --inspect-wait, and stackwire cannot read their frames. */
export function isOldNode(t) {
  const isOld = parseInt(process.versions.node) < 20;
  if (isOld) skip(t, 'it needs Node.js 20');
  return isOld;
}

/** Whether the command makes stackwire record a program, directly or through a shell or a wrapper. */
const recordsLive = (program, args) =>
  /(^|[/\s'])stackwire'? '?(record|top|compare|serve\b.* '?--(pid)?(?![\w-]))/s.test([program, ...args].join(' '));

/** Runs a program to its end: {status, stdout, stderr}. A live recording runs as an ordinary user. */
export function exec(program, args, options = {}) {
  const result = spawnSync(program, args.map(String),
      {encoding: 'utf8', timeout: 120_000, maxBuffer: 1 << 30, ...recordsLive(program, args) ? asTestUser(options) : options});
  assert.ifError(result.error);
  return result;
}

/** Runs a program like `exec`, and asserts that it exits with status 0. */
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

/** Asserts that a command exited with status 1, and printed one line that matches `message`. */
export function assertRefused({status, stderr}, message) {
  assert.deepEqual([status, stderr.trim().split('\n').length], [1, 1], stderr);
  assert.match(stderr, message);
}

class OutOfBounds extends assert.AssertionError {}

/** Asserts a bound on a figure that is estimated from samples. */
export function assertEstimate(isInBounds, message = 'an estimate is out of its bounds') {
  if (!isInBounds) throw new OutOfBounds({message, stackStartFn: assertEstimate});
}

export function assertNear(actual, expected, tolerance, what) {
  assertEstimate(Math.abs(actual - expected) <= tolerance, `${what} is ${actual}, not within ${tolerance} of ${expected}`);
}

/**
 * Runs a measurement of a statistical share, which now and then misses its bounds by chance. If `assertNear` or `assertEstimate`
 * fails, the measurement is repeated, and the test's output says so. Any other failure ends the test at once.
 * `measure` gets a test context whose programs and folders last for one attempt, and the number of earlier attempts.
 */
export async function measuredAgain(t, measure, attempts = 4) {
  for (let failures = 0; ; failures++) {
    const cleanUps = [];
    try {
      return await measure({after: cleanUp => cleanUps.push(cleanUp), diagnostic: text => t.diagnostic(text), skip: text => t.skip(text)}, failures);
    } catch (error) {
      if (failures + 1 === attempts || !(error instanceof OutOfBounds)) throw error;
      t.diagnostic(`measured again, after: ${error.message}`);
    } finally {
      for (const cleanUp of cleanUps) await cleanUp();
    }
  }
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

/** The pid of the command that the server at this address has started. */
export async function commandPidOf(address) {
  const {targets} = await (await fetch(`${address}api/targets`)).json();
  return Number(/^process:\/\/(\d+)/.exec(targets[0].url)[1]);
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

/** Records in the real Performance panel, saves a screenshot with this name, and resolves to what the panel drew. */
export async function panel(t, name, ...args) {
  return JSON.parse(await check(t, 'panel.mjs', ...args, '--screenshot', screenshotPath(name)));
}
