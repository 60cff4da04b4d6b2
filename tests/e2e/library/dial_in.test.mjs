// Runtimes that dial in: the Python example, and a mock runtime that makes mistakes.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import test from 'node:test';
import WebSocket from 'ws';
import {download, example} from '../support/embedded.mjs';
import {
  assertNear, exec, lacks, measuredAgain, now, panel, report, reportOf, serve, skip, start, startTracing, sumOf, until, workload,
} from '../support/harness.mjs';

const python = '/usr/bin/python3';
const urlOf = server => `ws://127.0.0.1:${server.port}/runtime`;
const titlesOf = async server => (await server.targets()).map(target => target.title);

/** A runtime whose clock is `offset` microseconds ahead. It answers requests unless `refusal` is set. */
async function scripted(t, server, name, offset = 0) {
  const socket = new WebSocket(urlOf(server));
  t.after(() => socket.terminate());
  const runtime = {socket, errors: [], requests: []};
  runtime.clock = () => now() + offset;
  runtime.send = message => socket.send(typeof message === 'string' ? message : JSON.stringify(message));
  runtime.sample = functionName => ({timestamp: runtime.clock(), callStack: [{functionName}]});
  /** Resolves to the error that the message gets. */
  runtime.refused = message => {
    runtime.send(message);
    return until('an error', () => runtime.errors.shift()?.message);
  };
  socket.on('message', text => {
    const message = JSON.parse(text);
    if (message.type === 'error') return runtime.errors.push(message);
    runtime.send({type: 'reply', id: message.id, clock: runtime.clock(), error: runtime.refusal});
    runtime.requests.push(message.type);
  });
  await once(socket, 'open');
  if (name) {
    const known = server.err.split('dialled in').length;
    runtime.send({type: 'hello', runtimeName: name, processId: 42});
    await until('the hello', () => server.err.split('dialled in').length > known);
  }
  return runtime;
}

test('the Python example is recorded beside a native process', async t => {
  if (lacks(t, 'chromium', 'python3')) return;
  if (exec(python, ['-c', 'import websockets']).status !== 0) return skip(t, 'python3-websockets is not installed');
  const native = start(t, 'nice', [workload('known_split'), '--seconds', 120, '--depth', 4]);
  const server = await serve(t, '--accept-runtimes', '--pid', native.pid);
  const [, url] = await server.printed(/dial in at (\S+)\n/);
  const app = start(t, python, [example('python/sampler.py'), url, example('python/app.py')]);
  await server.printed(/Python app.py has dialled in/);

  const {threads} = await panel(t, 'python', server.page, '--seconds', 1.5, '--top', 20);
  for (const [pid, name] of [[app.pid, 'spin'], [native.pid, 'hot_60']]) {
    assert.ok(threads.some(thread => thread.pid === pid && thread.topSelf.some(row => row.name === name)),
        `${name} of ${pid} in ${JSON.stringify(threads)}`);
  }

  await native.stop();
  await measuredAgain(t, async t => {
    const result = report(await download(t, `http://127.0.0.1:${server.port}/`, 3));
    const [parse, render] = ['parse', 'render'].map(name => sumOf(result, name, 'total_us'));
    t.diagnostic(`parse has ${(100 * parse / (parse + render)).toFixed(1)}%; together ${parse + render} us`);
    assertNear(100 * parse / (parse + render), 70, 5, 'the share of parse');
    assert.equal(result.functions.find(row => row.name === 'parse').line, 12);
  });
  assert.equal(app.err, '');
});

test('a bad message gets an error that names the field, and earlier batches stay', async t => {
  const server = await serve(t, '--accept-runtimes');
  const runtime = await scripted(t, server);
  assert.match(await runtime.refused({type: 'batch', samples: []}), /^type: .*hello/);
  assert.match(await runtime.refused({type: 'hello'}), /^runtimeName: /);
  assert.match(await runtime.refused({type: 'hello', runtimeName: 'x', processId: 'y'}), /^processId: /);
  runtime.send({type: 'hello', runtimeName: '<b>\x1b[2J'});
  assert.match(await runtime.refused({type: 'batch', samples: []}), /after the reply to start/);
  assert.deepEqual(await titlesOf(server), ['All sources', '<b>\x1b[2J']);
  assert.ok(!server.err.includes('\x1b'));

  const tracing = await startTracing(t, server.page);
  runtime.send({type: 'batch', samples: [runtime.sample('earlier')]});
  for (const [message, error] of [
    ['{"type": "batch", "samples": [', /^byte \d+.*cut short/],
    ['[]', /JSON object/],
    [{type: 'batch'}, /^samples: /],
    [{type: 'batch', samples: 5}, /^samples: /],
    [{type: 'batch', samples: [runtime.sample('beside'), {callStack: []}]}, /samples\[1\]: timestamp/],
    [{type: 'batch', samples: [{timestamp: 1, callStack: [3]}]}, /samples\[0\]: callStack/],
    [{type: 'batch', samples: [runtime.sample(5)]}, /functionName/],
    [{type: 'reply', id: 1}, /^clock: /],
    [{type: 'reply', id: 999, clock: 1}, /^id: /],
  ]) assert.match(await runtime.refused(message), error);
  runtime.send({type: 'batch', samples: [runtime.sample('later')]});

  const {events, dataLossOccurred} = await tracing.stop();
  const result = reportOf(events);
  for (const name of ['earlier', 'beside', 'later']) assert.equal(sumOf(result, name, 'self_samples'), 1, name);
  assert.ok(dataLossOccurred);
  assert.deepEqual([runtime.requests[0], runtime.requests.at(-1)], ['start', 'stop']);
});

test('a runtime joins a recording on its own clock, dies, and comes back to its target', async t => {
  const server = await serve(t, '--accept-runtimes');
  const tracing = await startTracing(t, server.page);
  const taken = {};
  for (const [name, offset] of [['first', 3.6e9], ['second', -5e6]]) {
    const runtime = await scripted(t, server, 'Lua', offset);
    await until('two flushes', () => runtime.requests.length > 2);
    const sample = runtime.sample(name);
    taken[name] = sample.timestamp - offset;
    runtime.send({type: 'batch', samples: [sample]});
    await runtime.refused({type: 'batch', samples: [{}]});
    if (name === 'second') break;
    runtime.socket.terminate();
    await server.printed(/Lua has left/);
  }
  assert.deepEqual(await titlesOf(server), ['All sources', 'Lua']);
  const result = reportOf((await tracing.stop()).events);
  assert.deepEqual(result.functions.map(row => row.name).sort(), ['first', 'second']);
  assert.equal(result.losses.source_failed, 1);
  const claimed = result.warnings.map(text => /accurate to within ([\d.]+) ms/.exec(text)).filter(Boolean);
  assert.equal(claimed.length, 2);
  assertNear(result.span_us, taken.second - taken.first, 1000 * claimed[0][1] + 1000 * claimed[1][1], 'the time between them');
});

test('a runtime that cannot start says why', async t => {
  const server = await serve(t, '--accept-runtimes');
  const runtime = await scripted(t, server, 'Lua');
  runtime.refusal = 'a debugger is attached';
  await assert.rejects(startTracing(t, server.page), /Lua: it could not start: a debugger is attached/);
  runtime.refusal = undefined;
  assert.ok(!(await (await startTracing(t, server.page)).stop()).dataLossOccurred);
});

test('a flood of messages is throttled without loss, and a message beyond the limit ends the connection', async t => {
  const server = await serve(t, '--accept-runtimes');
  const runtime = await scripted(t, server, 'Lua');
  const tracing = await startTracing(t, server.page);
  const began = performance.now();
  for (let i = 0; i < 4000; i++) runtime.send({type: 'batch', samples: [runtime.sample('flood')]});
  await runtime.refused('end');
  // 2,000 pass at once, and 2,000 more in each second. A slow machine only takes longer.
  assert.ok(performance.now() - began > 900);

  runtime.socket.on('error', () => {});
  runtime.send(' '.repeat((16 << 20) + 1));
  await server.printed(/exceeded the locally configured limit/);
  assert.equal(sumOf(reportOf((await tracing.stop()).events), 'flood', 'self_samples'), 4000);
});

test('only a server that accepts runtimes lets them in, and never a web page', async t => {
  const refusal = async (server, options) => (await once(new WebSocket(urlOf(server), options), 'error'))[0].message;
  assert.match(await refusal(await serve(t, '--pid', process.pid)), /403/);
  const server = await serve(t, '--accept-runtimes');
  assert.match(await refusal(server, {origin: 'https://example.com'}), /403/);

  await scripted(t, server, 'Lua');
  await startTracing(t, server.page);
  assert.equal(await server.stop(), 0);
});
