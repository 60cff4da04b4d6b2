#!/usr/bin/env node
// The library's costs beside those of embed.cpp's peers. Fails if one is beyond what is promised.
import {succeed, workload} from '../e2e/harness.mjs';

const {benchmarks} = JSON.parse(succeed(workload('bench_embed'),
    ['--benchmark_format=json', '--benchmark_repetitions=5'], {timeout: 600_000}).stdout);

/** The median CPU time of one scope or sample, in nanoseconds. */
function costOf(name) {
  const row = benchmarks.find(row => row.name.endsWith(`${name}_median`));
  return row.items_per_second ? 1e9 / row.items_per_second : row.cpu_time;
}

const rows = [
  ['tag_scope', 'peer_two_clock_reads', 20],
  ['tag_scope_recorded', 'peer_two_clock_reads', 100],
  ['stack_switch_recorded', 'peer_two_clock_reads', 100],
  ['interned', 'peer_vector_of_frames', 200],
  ['named', 'peer_vector_of_frames', Infinity],
].map(([name, peer, limit]) => ({name, ns: +costOf(name).toFixed(1), limit, peer, ratio: +(costOf(name) / costOf(peer)).toFixed(2)}));
console.table(rows);
process.exitCode = rows.every(row => row.ns < row.limit) ? 0 : 1;
