// Programs that embed the library: their own sampler, their native stacks, tags, markers and fibers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import {download, embedder, example} from '../support/embedded.mjs';
import {assertNear, lacks, measuredAgain, panel, report, sumOf, workload} from '../support/harness.mjs';
import {isWhole, stacksOf, stacksWith} from '../support/native.mjs';

const samplers = {'perf events': [], 'a timer signal': [workload('without_perf')]};
const total = numbers => numbers.reduce((sum, number) => sum + number, 0);
const workOf = names => names.filter(name => name.startsWith('work<'));

/** The samples of each track of a trace, as lists of function names. */
function tracksOf(file, ...args) {
  const tracks = {};
  for (const {names: [track, ...names], count} of stacksOf(file, ...args)) {
    (tracks[track.replace(/^.*: /, '')] ??= []).push({names, count});
  }
  return tracks;
}

for (const [sampler, wrapper] of Object.entries(samplers)) {
  /** Records for twice as long each time, until there are enough samples for shares within 5 points. */
  async function recordSelf(t, mode) {
    const program = await embedder(t, ...wrapper, workload('self_profiled'), mode);
    assert.equal(program.err.includes('sampling by timer signal'), wrapper.length > 0);
    for (let seconds = wrapper.length > 0 ? 5 : 1.5; ; seconds *= 2) {
      const file = await download(t, program.url, seconds, '&rate=2000');
      const result = report(file);
      if (result.samples < 1000 && seconds < 20) continue;
      await program.stop();
      assert.deepEqual(result.losses, {});
      return {file, result};
    }
  }

  test(`sampled by ${sampler}, a tag split of 70/30 is found, and no sample has the wrong tag`, t => measuredAgain(t, async t => {
    const {file, result} = await recordSelf(t, 'tags');
    const {parse, paint} = result.tags.user;
    t.diagnostic(`split: ${(100 * parse / (parse + paint)).toFixed(1)}% of ${parse + paint} samples`);
    assertNear(100 * parse / (parse + paint), 70, 5, 'the share of parse');
    assert.equal(sumOf(report(file, '--user-tag', 'parse'), 'work<1>', 'total_samples'), sumOf(result, 'work<1>', 'total_samples'));
    assert.equal(sumOf(report(file, '--user-tag', 'paint'), 'work<2>', 'total_samples'), sumOf(result, 'work<2>', 'total_samples'));
    assert.deepEqual(result.tags.vm, {Runtime: result.samples});
    assert.deepEqual(result.threads.map(thread => thread.name), ['self_profiled']);
    assert.ok(stacksWith(stacksOf(file), 'spin').every(stack => isWhole(stack) && stack.names.includes('main')));

    const bars = JSON.parse(fs.readFileSync(file)).traceEvents.map(event => event.args?.data).filter(bar => bar?.track?.endsWith('Markers'));
    assert.ok(bars.some(bar => bar.name === 'frame' && bar.end > bar.start));
    assert.ok(bars.some(bar => bar.name === 'tick' && bar.end === bar.start));
  }));

  test(`sampled by ${sampler}, a fiber that moves between threads has only its own work on its track`, t => measuredAgain(t, async t => {
    const {file, result} = await recordSelf(t, 'fibers');
    const [threads, tracks] = [tracksOf(file), tracksOf(file, '--by-fiber')];
    for (const thread of ['left', 'right']) {
      for (const n of [0, 1, 2, 3, 4]) stacksWith(threads[thread], `work<${n}>`);
      assert.deepEqual([...new Set(tracks[thread].flatMap(({names}) => workOf(names)))], ['work<0>']);
    }
    const split = report(file, '--by-fiber');
    for (const n of [1, 2, 3, 4]) {
      const track = tracks[`Fiber ${n}`];
      assert.deepEqual([...new Set(track.flatMap(({names}) => workOf(names)))], [`work<${n}>`]);
      assert.ok(!track.some(({names}) => names.includes('start_thread')), 'a sample of the scheduler');
      assert.equal(result.tags.user[`of ${n}`], split.threads.find(thread => thread.name === `Fiber ${n}`).samples);
    }
    const [before, after] = [result, split].map(({threads}) => total(threads.map(thread => thread.busy_us)));
    t.diagnostic(`${result.samples} samples; the tracks keep ${(100 * after / before).toFixed(1)}% of the busy time`);
    assertNear(after / before, 1, 0.05, 'busy time by fiber over that by thread');
  }));
}

test('the panel shows the example\'s script frames, tags, markers and fibers', async t => {
  if (lacks(t, 'chromium')) return;
  const tiny = await embedder(t, workload('tiny'), example('embed/game.tiny'), 0, '--by-fiber');
  const {threads, customTracks} = await panel(t, 'embed', tiny.page, '--seconds', 1.5, '--top', 20);
  const namesOn = track => threads.filter(({name}) => name.includes(track)).flatMap(({topSelf}) => topSelf.map(row => row.name));
  assert.ok(namesOn('Fiber 1').includes('fib'), JSON.stringify(threads));
  assert.ok(namesOn('Fiber 2').includes('tree') && !namesOn('Fiber 1').includes('tree'));
  assert.ok(namesOn('Fiber 1').some(name => name.startsWith('tiny::Machine::')));
  for (const track of ['VM tag', 'User tag', 'Fiber', 'Markers']) {
    assert.ok([...customTracks, ...threads].some(({name}) => name.startsWith('Tiny') && name.endsWith(`: ${track}`)), track);
  }
  assert.ok(customTracks.every(({group}) => group === null), 'Bottom-up adds up all the tracks of a group');
});
