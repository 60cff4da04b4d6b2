// Drives a real Perfetto UI, which PERFETTO_UI names: PERFETTO_UI=$(scripts/perfetto-ui)
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import {launch} from './frontend.mjs';
import {lacks, skip} from './harness.mjs';
import {listen} from './runtimes.mjs';

const folder = process.env.PERFETTO_UI ?? '';
const TYPES = {'.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm'};

export function lacksPerfetto(t) {
  if (lacks(t, 'chromium')) return true;
  const isMissing = !fs.existsSync(path.join(folder, 'index.html'));
  if (isMissing) skip(t, 'PERFETTO_UI names no Perfetto UI; see scripts/perfetto-ui');
  return isMissing;
}

/** Serves the UI, and resolves to its origin. As a proxy, it refuses every request. */
export async function servePerfetto(t) {
  const port = await listen(t, http.createServer((request, response) => {
    const {pathname} = new URL(request.url, 'http://ui');
    const file = path.join(folder, pathname === '/' ? 'index.html' : pathname);
    if (!request.url.startsWith('/') || !fs.existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, {'Content-Type': TYPES[path.extname(file)] ?? 'application/octet-stream'}).end(fs.readFileSync(file));
  }));
  return `http://127.0.0.1:${port}`;
}

/** The UI looks for Google's hosts and for a local trace processor, so the browser reaches only these origins. */
export async function launchConfined(t, perfetto, ...others) {
  const allowed = [perfetto, ...others].map(url => new URL(url).host);
  const browser = await launch([`--proxy-server=${perfetto}`, `--proxy-bypass-list=<-loopback>;${allowed.join(';')}`]);
  t.after(() => browser.close());
  return browser;
}

/** Runs in the UI. */
async function query(sql) {
  const result = await globalThis.globals.engines.get(globalThis.globals.state.engine.id).query(sql);
  const rows = [];
  for (const row = result.iter({}); row.valid(); row.next()) {
    rows.push(result.columns().map(name => typeof row.get(name) === 'bigint' ? Number(row.get(name)) : row.get(name)));
  }
  return rows;
}

/** Waits for the trace with this name, which must import without an error. Resolves to a function that runs an SQL query. */
export async function imported(ui, name) {
  await ui.waitForFunction(wanted => {
    const engine = globalThis.globals?.state?.engine;
    return engine?.ready && (engine.source.file?.name ?? engine.source.title) === wanted;
  }, {polling: 50, timeout: 240_000}, name);
  const ask = sql => ui.evaluate(query, sql);
  assert.deepEqual(await ask("select name, value from stats where severity != 'info' and value > 0"), [], name);
  return ask;
}

/** Opens a file as "Open trace file" does. */
export async function open(ui, file) {
  await (await ui.waitForSelector('input.trace_file')).uploadFile(file);
  return imported(ui, path.basename(file));
}
