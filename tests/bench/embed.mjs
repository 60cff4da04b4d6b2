#!/usr/bin/env node
// The library's costs beside those of embed.cpp's peers. Fails if one is beyond what is promised.
import {succeed, workload} from '../e2e/support/harness.mjs';

const measure = (filter, runs) => JSON.parse(succeed(workload('bench_embed'), ['--benchmark_format=json',
  `--benchmark_filter=${filter}`, `--benchmark_repetitions=${runs}`, '--benchmark_min_time=0.05',
  '--benchmark_enable_random_interleaving'], {timeout: 600_000}).stdout).benchmarks;
const runs = [...measure('-named|vector', 25), ...measure('named|vector', 3)];

/** The CPU time of one scope or sample in nanoseconds, in the best run: a busy neighbour only adds. */
const costOf = name => Math.min(...runs.filter(run => run.name.endsWith(name))
    .map(run => run.items_per_second ? 1e9 / run.items_per_second : run.cpu_time));

const rows = [
  ['tag_scope', 'peer_two_clock_reads', 20],
  ['tag_scope_recorded', 'peer_two_clock_reads', 100],
  ['stack_switch_recorded', 'peer_two_clock_reads', 100],
  ['interned', 'peer_vector_of_frames', 200],
  ['named', 'peer_vector_of_frames', Infinity],
].map(([name, peer, limit]) => ({name, ns: +costOf(name).toFixed(1), limit, peer, ratio: +(costOf(name) / costOf(peer)).toFixed(2)}));
console.table(rows);
process.exitCode = rows.every(row => row.ns < row.limit) ? 0 : 1;
