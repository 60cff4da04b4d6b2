// Perfetto's real trace processor reads what --format pftrace writes. No registry has it, and it takes
// twenty minutes to build, so this is outside CI: TRACE_PROCESSOR=PATH node --test tests/e2e/slow/pftrace.test.mjs
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, fixture, report, scratch, skip, stackwire, succeed, sumOf, workload} from '../support/harness.mjs';

const processor = process.env.TRACE_PROCESSOR;
const perfettoTest = (name, body) => test(name, t => processor ? body(t) : skip(t, 'TRACE_PROCESSOR is not set'));

/** Converts a profile, which must import without an error. Returns a function that runs an SQL query. */
function imported(t, file) {
  const [trace, json] = ['out.pftrace', 'out.json'].map(name => path.join(scratch(t), name));
  succeed(stackwire, ['convert', file, '-o', trace]);
  succeed(stackwire, ['convert', file, '--format', 'perfetto', '-o', json]);
  t.diagnostic(`${path.basename(file)}: ${(fs.statSync(trace).size / fs.statSync(json).size).toFixed(3)} of the size of the JSON`);
  const ask = query => JSON.parse(succeed(processor, ['-Q', `select hex(json_group_array(json_array(${query.replace(' from ', '))) from ')}`, trace]).stdout
      .trim().split('\n').at(-1).replaceAll('"', '').replace(/../g, pair => String.fromCharCode(parseInt(pair, 16))));
  assert.deepEqual(ask("name, value from stats where severity != 'info' and value > 0"), [], file);
  return ask;
}

const selfSamples = (ask, name) => ask(`s.id from perf_sample s join stack_profile_callsite c on c.id = s.callsite_id
    join stack_profile_frame f on f.id = c.frame_id where f.name = '${name.replaceAll("'", "''")}'`).length;

perfettoTest('every fixture imports, with the share of its report', t => {
  for (const name of fs.readdirSync(fixture(''), {recursive: true}).filter(each => /(?<!\.report\.json)\.gz$|pprof$/.test(each))) {
    const ask = imported(t, fixture(name));
    const result = report(fixture(name));
    const top = result.functions.find(row => row.name);
    assertNear(selfSamples(ask, top.name) / ask('id from perf_sample').length, sumOf(result, top.name, 'self') / result.metric.total, 0.01, `${name}: the share of ${top.name}`);
  }
});

perfettoTest('a live recording has its threads, waits, arrows and counters, on the monotonic clock', t => {
  const file = path.join(scratch(t), 'waits.json');
  const before = Number(process.hrtime.bigint());
  succeed(stackwire, ['record', '-o', file, '--', workload('waits'), 15]);
  const ask = imported(t, file);
  assertNear(selfSamples(ask, 'count_coins'), sumOf(report(file), 'count_coins', 'self_samples'), 3, 'the samples of count_coins');
  assert.ok(ask("s.id from perf_sample s join thread using (utid) where thread.name = 'cashier'").length > 100);
  assert.ok(ask("id from slice where name = 'lock till, held by cashier in count_coins'").length > 5);
  assert.ok(ask('id from flow').length > 5);
  assert.ok(ask("c.id from counter c join process_counter_track t on t.id = c.track_id where t.name = 'resident memory'").length > 0);
  assert.deepEqual(ask("int_value from metadata where name = 'trace_time_clock_id'"), [[3]]);
  assertNear(ask('start_ts from trace_bounds')[0][0], before, 1e9, 'the start');
});
