// A mock of Metro with two React Native apps, on devices whose clock is an hour ahead. It
// follows React Native's source, and has not been compared with a device.
import http from 'node:http';
import {WebSocketServer} from 'ws';
import {now} from './harness.mjs';
import {listen} from './runtimes.mjs';

const aheadMs = 3_600_000;
const deviceTime = () => now() + aheadMs * 1000;
const deltasSince = start => Array(Math.floor((deviceTime() - start) / 10_000)).fill(10_000);
const render = lineNumber => ({functionName: 'render', scriptId: 1, url: 'index.bundle', lineNumber, columnNumber: 1});

function traceEvents(start) {
  const timeDeltas = deltasSince(start);
  const common = {cat: 'disabled-by-default-v8.cpu_profiler', ph: 'P', pid: 7, tid: 8, id: '0x1', ts: start};
  const nodes = [{id: 1, callFrame: {functionName: '(root)', scriptId: 0}}, {id: 4, parent: 1, callFrame: render(9)}];
  return [
    {...common, name: 'Profile', args: {data: {startTime: start}}},
    {...common, name: 'ProfileChunk', args: {data: {cpuProfile: {nodes, samples: timeDeltas.map(() => 4)}, timeDeltas}}},
  ];
}

/** Hermes counts lines from 1, and leaves out `samples` if there are none. */
function hermesProfile(start) {
  const timeDeltas = deltasSince(start);
  const nodes = [{id: 1, callFrame: {functionName: '[root]', url: '[root]'}, children: [2]}, {id: 2, callFrame: render(10)}];
  const samples = timeDeltas.length > 0 && {samples: timeDeltas.map(() => 2), timeDeltas};
  return {nodes, startTime: start, endTime: start + timeDeltas.length * 10_000, ...samples};
}

function serveApp(socket, app, traces) {
  const send = message => socket.send(JSON.stringify(message));
  let start;
  socket.on('pong', () => app.pongs++).on('message', text => {
    const {id, method, params} = JSON.parse(text);
    app.methods.push(method);
    if (traces ? method === 'Tracing.start' && params.categories.includes('v8.cpu_profiler') : method === 'Profiler.start') {
      start = deviceTime();
      send({id, result: {}});
      socket.ping();
    } else if (traces && method === 'Tracing.end') {
      send({id, result: {}});
      for (const event of traceEvents(start)) send({method: 'Tracing.dataCollected', params: {value: [event]}});
      send({method: 'Tracing.tracingComplete', params: {dataLossOccurred: false}});
    } else if (!traces && method === 'Profiler.stop') {
      send({id, result: {profile: hermesProfile(start)}});
    } else {
      send({id, error: {code: -32601, message: `Unsupported method '${method}'`}});
    }
  });
}

/** Without `traces`, the apps are of a version that has only Hermes' Profiler domain. */
export async function metro(t, {traces = true} = {}) {
  const app = {aheadMs, pongs: 0, methods: []};
  const server = http.createServer((request, response) => response.end(JSON.stringify(
      [['a', 'Pixel'], ['b', 'iPhone']].map(([device, name]) => ({
        id: `${device}-1`, title: `shop (${name})`, type: 'node',
        webSocketDebuggerUrl: `ws://${app.address}/inspector/debug?device=${device}&page=1`,
      })))));
  const verifyClient = ({origin, req}) => /^http:\/\/(localhost|127\.0\.0\.1):/.test(origin) && req.url.includes('device=a');
  new WebSocketServer({server, verifyClient}).on('connection', socket => serveApp(socket, app, traces));
  app.address = `127.0.0.1:${await listen(t, server)}`;
  return app;
}
