// Helpers for the tests of the HTTP API and of the page.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {stackwire, start} from './harness.mjs';

/** `stackwire serve` on a port of its own. `url` is its page, with the token if it has one. */
export async function serveApi(t, args, options) {
  const server = start(t, stackwire, ['serve', '--port', 0, ...args], options);
  [, server.url] = await server.printed(/download: (http:\S+)\n/);
  server.fetch = (path, init) => fetch(server.url + path, init);
  server.ask = async (method, path, body) => {
    const response = await server.fetch(`api/${path}`, {method, body});
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${text}`);
    return JSON.parse(text);
  };
  server.recordings = async () => (await server.ask('GET', 'recordings')).recordings;
  server.upload = (name, body) => server.ask('POST', `recordings?name=${encodeURIComponent(name)}`, body);
  server.uploadFile = file => server.upload(file, fs.readFileSync(file));
  return server;
}

/** A repeatable cpuprofile: 5,000 functions on 50,000 stacks of up to 60 frames. */
export function largeProfile(sampleCount) {
  let seed = 1;
  const below = limit => (seed = seed * 48271 % 2147483647) % limit;
  const nodes = [{id: 1, callFrame: {functionName: '(root)'}, children: []}];
  const depths = [0];
  while (nodes.length < 50_000) {
    let caller = nodes.length - 1 - below(Math.min(nodes.length, 200));
    while (depths[caller] >= 60) caller = below(nodes.length);
    const number = below(5000);
    nodes[caller].children.push(nodes.length + 1);
    depths.push(depths[caller] + 1);
    nodes.push({id: nodes.length + 1, children: [],
      callFrame: {functionName: `function${number}`, url: `file:///app/module${number % 200}.js`, lineNumber: number}});
  }
  const samples = Array.from({length: sampleCount}, () => 2 + below(nodes.length - 1));
  return JSON.stringify({nodes, samples, timeDeltas: samples.map(() => 1000), startTime: 1000, endTime: 1000 * (sampleCount + 2)});
}
