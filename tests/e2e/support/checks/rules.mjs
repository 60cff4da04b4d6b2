#!/usr/bin/env node
// Checks a trace against the rules of Perfetto's JSON importer and the size limits of the DevTools
// panel.
//
//   node rules.mjs FILE        exit status 0: no rule is broken
import fs from 'node:fs';
import {fileURLToPath} from 'node:url';
import zlib from 'node:zlib';

const MAX_SAMPLES_PER_CHUNK = 100_000;
const MAX_DEPTH = 1_000;
const isId = value => Number.isInteger(value) && value >= 0 && value < 2 ** 31;

function checkChunk(event, profile, broken) {
  const {cpuProfile: {nodes = [], samples = []} = {}, timeDeltas = []} = event.args.data;
  if (event.tid !== profile.tid) broken.add('a chunk has another tid than its Profile');
  if (samples.length !== timeDeltas.length) broken.add('samples and timeDeltas differ in length');
  if (samples.length > MAX_SAMPLES_PER_CHUNK) broken.add('a chunk has too many samples');
  if (!timeDeltas.every(delta => Number.isInteger(delta) && delta >= 0)) {
    broken.add('a time delta is negative or not an integer');
  }
  for (const {id, parent} of nodes) {
    if (profile.depths.has(id)) broken.add('a node id is repeated');
    if (parent !== undefined && !profile.depths.has(parent)) broken.add('a node precedes its parent');
    profile.depths.set(id, (profile.depths.get(parent) ?? -1) + 1);
    if (profile.depths.get(id) > MAX_DEPTH) broken.add('a stack is too deep for the panel');
  }
  if (!samples.every(id => profile.depths.has(id))) broken.add('a sample precedes its node');
  return samples.length;
}

function checkNesting(slices, broken) {
  const ends = [];
  for (const {ts, dur} of [...slices].sort((a, b) => a.ts - b.ts)) {
    while (ends.at(-1) <= ts) ends.pop();
    if (ts + dur > ends.at(-1)) broken.add('slices overlap, or a child precedes its parent');
    ends.push(ts + dur);
  }
}

/** Returns the broken rules, and how many samples and slices `events` holds. */
export function check(events) {
  const broken = new Set(), profiles = new Map(), slices = new Map();
  let samples = 0;
  for (const event of events) {
    const {name, ph, pid, tid, id} = event;
    if (!isId(pid) || !isId(tid ?? 0)) broken.add('a pid or tid is not a 31-bit integer');
    if (ph === 'X') {
      if (!slices.has(`${pid}/${tid}`)) slices.set(`${pid}/${tid}`, []);
      slices.get(`${pid}/${tid}`).push(event);
    } else if (ph === 'P' && name === 'Profile') {
      if (!/^0x[0-9a-f]+$/.test(id)) broken.add('a profile id is not a hex string');
      if (!tid) broken.add('a profile has tid 0');
      if (event.args.data.startTime !== event.ts) broken.add('Profile.ts differs from startTime');
      if (profiles.has(`${pid}/${id}`)) broken.add('a profile id is repeated in a process');
      profiles.set(`${pid}/${id}`, {tid, depths: new Map()});
    } else if (ph === 'P' && name === 'ProfileChunk') {
      const profile = profiles.get(`${pid}/${id}`);
      if (profile) samples += checkChunk(event, profile, broken);
      else broken.add('a chunk precedes its Profile');
    }
  }
  for (const thread of slices.values()) checkNesting(thread, broken);
  return {samples, slices: [...slices.values()].flat().length, broken: [...broken]};
}

if (fs.realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  let bytes = fs.readFileSync(process.argv[2]);
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) bytes = zlib.gunzipSync(bytes);
  const result = check(JSON.parse(new TextDecoder('utf-8', {fatal: true}).decode(bytes)).traceEvents);
  console.log(JSON.stringify(result));
  process.exitCode = result.broken.length ? 1 : 0;
}
