// Starts real runtimes on loopback, and reads stackwire's recordings of them.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import {assertEstimate, root, scratch, stackwire, start, sumOf, until} from './harness.mjs';

export const script = name => path.join(root, 'tests/workloads', name);

/** Listens on a port of its own until the test ends, and resolves to that port. */
export async function listen(t, server) {
  const sockets = new Set();
  server.on('connection', socket => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    sockets.forEach(socket => socket.destroy());
  });
  return server.address().port;
}

export async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const {port} = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a process group, whose `signal` reaches every process. It is killed with the test. */
function startGroup(t, program, args, options) {
  const group = {};
  t.after(() => group.running.signal('SIGKILL'));
  const running = group.running = start(t, program, args, {...options, detached: true});
  running.signal = name => {
    try {
      process.kill(-running.pid, name);
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
  };
  return running;
}

// The functions that start a runtime resolve once its program is working. `source` has the options that attach stackwire to it.

export async function dart(t, {file = 'split.dart', args = [], flags = ['--no-dds'], port = 0} = {}) {
  const running = startGroup(t, 'dart',
      [`--enable-vm-service=${port}/127.0.0.1`, '--no-serve-devtools', ...flags, script(file), ...args]);
  [, running.url] = await running.printed(/service is listening on (http\S+)\n/);
  await running.printed(/^ready/m);
  running.source = ['--dart', running.url];
  return running;
}

export async function node(t, {file = 'workers.js', port = 0, command = [process.execPath]} = {}) {
  const running = startGroup(t, command[0], [...command.slice(1), `--inspect=127.0.0.1:${port}`, script(file)]);
  const [url, address] = await running.printed(/ws:\/\/([^/]+)\S+(?=\n)/);
  await running.printed(/^ready/m);
  return Object.assign(running, {url, source: ['--cdp', address]});
}

export const deno = t => node(t, {command: ['env', 'DENO_NO_UPDATE_CHECK=1', 'deno', 'run', '--no-config', '--allow-read']});

/** Serves a page that runs split.js. `working()` says whether a browser has it running. */
async function servePage(t) {
  let working = false;
  const port = await listen(t, http.createServer((request, response) => {
    if (request.url === '/split.js') {
      return response.setHeader('content-type', 'text/javascript').end(fs.readFileSync(script('split.js')));
    }
    working ||= request.url === '/working';
    response.setHeader('content-type', 'text/html').end(`<title>split</title><script type="module">
        import {keepWorking} from '/split.js'; keepWorking(); fetch('/working');</script>`);
  }));
  return {url: `http://127.0.0.1:${port}/`, working: () => working};
}

/** The browser is killed before its folder is removed. */
function startBrowser(t, program, argumentsFor) {
  const browser = {};
  t.after(() => browser.running.signal('SIGKILL'));
  const folder = scratch(t);
  const env = {...process.env, HOME: folder, TMPDIR: folder, MOZ_CRASHREPORTER_DISABLE: '1'};
  return browser.running = startGroup(t, program, argumentsFor(folder), {env});
}

export async function chromium(t) {
  const page = await servePage(t);
  const running = startBrowser(t, 'chromium', folder => [
    '--headless', '--no-sandbox', '--disable-gpu', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync', '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--remote-debugging-port=0',
    `--user-data-dir=${folder}`, page.url]);
  [, running.address] = await running.printed(/listening on ws:\/\/([^/]+)\//);
  await until('the page in Chromium', page.working, 90);
  running.source = ['--cdp', running.address];
  return running;
}

export async function firefox(t) {
  const page = await servePage(t);
  const port = await freePort();
  // Whatever Firefox would send elsewhere goes to a proxy that hangs up.
  const proxy = await listen(t, net.createServer(socket => socket.destroy()));
  const running = startBrowser(t, 'firefox-esr', folder => {
    const ports = ['http', 'ssl'].map(kind => `user_pref("network.proxy.${kind}_port", ${proxy});\n`);
    fs.writeFileSync(path.join(folder, 'user.js'), fs.readFileSync(script('firefox_prefs.js')) + ports.join(''));
    return ['--headless', '--no-remote', '--profile', folder, '--start-debugger-server', port, page.url];
  });
  await until('the page in Firefox', page.working, 90);
  running.source = ['--firefox', `127.0.0.1:${port}`];
  return running;
}

/** Starts `stackwire record`. `finished()` resolves to the trace's path once it has succeeded. */
export function record(t, ...args) {
  const file = path.join(scratch(t), 'trace.json');
  const running = start(t, stackwire, ['record', '-o', file, ...args]);
  running.finished = async () => {
    assert.equal((await running.exited)[0], 0, running.err);
    return file;
  };
  return running;
}

export const eventsOf = file => JSON.parse(fs.readFileSync(file)).traceEvents;

/** {timeOrigin, end, warnings}. Times in the trace count from `timeOrigin`. */
export const headerOf = events =>
  events.find(event => event.name === 'TracingStartedInBrowser').args.data.stackwire;

export const markersOf = events =>
  events.map(event => event.args?.data).filter(data => data?.stackwire?.marker !== undefined);

/** [start, end] in monotonic microseconds of each sample that has this function on its stack. */
export function samplesIn(events, name) {
  const origin = headerOf(events).timeOrigin ?? 0;
  const samples = [];
  for (const profile of events.filter(event => event.name === 'Profile')) {
    const inside = new Set();
    let time = origin + profile.args.data.startTime;
    let open;
    for (const {name: kind, id, pid, args} of events) {
      if (kind !== 'ProfileChunk' || id !== profile.id || pid !== profile.pid) continue;
      for (const node of args.data.cpuProfile?.nodes ?? []) {
        if (node.callFrame.functionName === name || inside.has(node.parent)) inside.add(node.id);
      }
      args.data.timeDeltas?.forEach((delta, i) => {
        time += delta;
        if (open) open[1] = time;
        open = inside.has(args.data.cpuProfile.samples[i]) && [time, time];
        if (open) samples.push(open);
      });
    }
  }
  return samples;
}

/** Each share is within 5 points, or within 3.5 standard errors where a recording has few samples. */
export function assertSplit(report) {
  const counts = ['hot', 'warm', 'cold'].map(name => sumOf(report, name, 'total_samples'));
  const all = counts[0] + counts[1] + counts[2];
  assertEstimate(all >= 300, `only ${all} samples`);
  [0.6, 0.3, 0.1].forEach((share, i) => {
    const tolerance = Math.max(0.05, 3.5 * Math.sqrt(share * (1 - share) / all));
    assertEstimate(Math.abs(counts[i] / all - share) <= tolerance, `hot : warm : cold is ${counts.join(' : ')}`);
  });
}
