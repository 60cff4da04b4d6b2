// Recording native programs with perf events, and the behaviour that both samplers share.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {
  assertNear, assertRefused, check, commandPidOf, exec, lacks, lacksRoot, measuredAgain, report, reportOf, scratch, serve, skip, stackwire, start, startTracing, succeed, sumOf, until,
} from '../support/harness.mjs';
import {
  assertCpuTimes, assertKnownSplit, isWhole, knownSplit, recorded, selfTimesOf, shape, stacksOf, stacksWith, unprivileged,
} from '../support/native.mjs';
import {untilBlocked, untilCpuUsed} from '../support/waiting.mjs';

const depthOf = ({names}, recursive) => names.filter(name => name === recursive).length;

test('a recording of known_split', async t => {
  const recordSplit = t => recorded(t, '--sampler', 'perf', '--rate', 2000, '--stack-size', '16k', '--', ...knownSplit(3));
  const first = recordSplit(t);
  const {file, report: result} = first;
  const stacks = stacksOf(file);
  assert.deepEqual(result.losses, {});

  await t.test('has the right shares and times', t => measuredAgain(t, (t, failures) => {
    const {stdout, report: result} = failures === 0 ? first : recordSplit(t);
    assertKnownSplit(t, selfTimesOf(result));
    assertCpuTimes(t, result, stdout, 0.1);
    const split = result.threads.find(thread => thread.name === 'split');
    assertNear(split.running_us / split.busy_us, 1, 0.1, 'running over busy time');
    assertNear(split.running_us + split.waiting_us, 3e6, 2e5, 'the life of a thread');
  }));

  await t.test('has stacks that are complete or marked as truncated', () => {
    const links = Array.from({length: 12}, (_, i) => `chain_${String(i + 1).padStart(2, '0')}`);
    for (const stack of stacksWith(stacks, 'chain_leaf')) {
      assert.ok(isWhole(stack) && stack.names.join().includes(`worker_main,${links},chain_leaf`), `${stack.names}`);
    }
    for (const {names} of stacksWith(stacks, 'inline_inner')) {
      assert.ok(names.join().includes('inline_host,inline_outer,inline_inner'), `${names}`);
    }
    assert.ok(stacksWith(stacks, 'compare_numbers').every(stack => isWhole(stack) && stack.names.includes('sort_numbers')));
    for (const stack of stacksWith(stacks, 'recurse_leaf')) assert.equal(isWhole(stack), depthOf(stack, 'recurse') === 201);
    assert.ok(result.truncated + result.repaired > 100);
  });

  await t.test('has the file and line of its functions', () => {
    const {url, line} = result.functions.find(({name}) => name === 'hot_60');
    assert.match(fs.readFileSync(new URL(url), 'utf8').split('\n')[line - 1], /hot_60\(uint64_t x\)/);
  });

  await t.test('shows a sleeping thread as blocked', () => {
    const sleeper = result.threads.find(thread => thread.name === 'sleeper');
    assert.ok(sleeper.blocked_us > 0.5 * result.span_us && sleeper.busy_us < 0.05 * result.span_us, JSON.stringify(sleeper));
  });

  await t.test("keeps the rules of Perfetto's importer and of the Performance panel", t => check(t, 'rules.mjs', file));
});

test('a stack deeper than the copy is marked as truncated, is repaired, or fits in a larger copy', t => {
  assert.ok(!stacksWith(stacksOf(recorded(t, '--', ...shape('deep', 0.2)).file), 'spin')
      .filter(({names}) => names.includes('descend')).some(isWhole));

  const repaired = recorded(t, '--stack-size', '8k', '--', ...shape('deep-at-times', 0.5));
  assert.ok(repaired.report.repaired > 20, `${repaired.report.repaired} repaired`);
  const whole = recorded(t, '--stack-size', '64k', '--', ...shape('deep-at-times', 0.2));
  assert.equal(whole.report.repaired, 0);
  const deepest = ({file}) => Math.max(...stacksWith(stacksOf(file), 'main').map(stack => depthOf(stack, 'descend')));
  assert.equal(deepest(whole), 31);
  assert.ok(deepest(repaired) > 9 && deepest(repaired) <= 31);
});

test('stacks go through signal handlers and the vDSO', t => {
  for (const {names} of stacksWith(stacksOf(recorded(t, '--', ...shape('handler', 0.4)).file), 'on_alarm')) {
    // The last signal may arrive after main has returned.
    assert.ok(names.includes('main') || names.includes('exit'), `${names}`);
  }
  const {file, report: result} = recorded(t, '--', ...shape('clock', 0.2));
  assert.equal(result.functions[0].library, '[vdso]');
  assert.ok(stacksWith(stacksOf(file), result.functions[0].name).every(({names}) => names.includes('clock_reader')));
});

test('no stack mixes two fibers', t => {
  const {file, stdout} = recorded(t, '--rate', 5000, '--', ...shape('fibers', 1));
  assert.ok(Number(/(\d+) switches/.exec(stdout)[1]) > 2000, stdout);
  const stacks = stacksOf(file);
  for (const name of ['fiber_work<0>', 'fiber_work<1>', 'run_fibers']) stacksWith(stacks, name);
  for (const {names} of stacks) {
    const owners = [/^fiber_\w+<0>/, /^fiber_\w+<1>/, /^(main|run_fibers)$/].filter(own => names.some(name => own.test(name)));
    assert.ok(owners.length <= 1, `${names}`);
  }
});

test('sampling starts with the command, and follows exec and children', t => {
  const [program] = shape();
  const {report: result} = recorded(t, '--', 'sh', '-c', `${program} clock 0.2; exec ${program} handler 0.2`);
  const pids = new Set(result.threads.filter(thread => thread.samples > 0).map(thread => thread.pid));
  assert.equal(pids.size, 2);
  assert.ok(sumOf(result, 'clock_reader', 'total_us') > 0 && sumOf(result, 'handler', 'total_us') > 0);
  assert.ok(result.span_us > 380_000 && result.truncated < result.samples / 10, JSON.stringify(result.threads));
});

test('--pid covers threads that exist, and those that start meanwhile', async t => {
  const [program, ...args] = knownSplit(2);
  const running = start(t, program, args);
  await until('its threads', () => fs.readdirSync(`/proc/${running.pid}/task`).length > 6);
  const {report: result} = recorded(t, '--pid', running.pid);
  assert.ok(sumOf(result, 'hot_60') > 0 && sumOf(result, 'late_work') > 0);
  assert.equal((await running.exited)[0], 0);
});

test('the exit status is the command\'s, and a signal loses nothing', async t => {
  const file = path.join(scratch(t), 'trace.json');
  assert.equal(exec(stackwire, ['record', '-o', file, '--', 'sh', '-c', 'exit 3']).status, 3);
  for (const [victim, signal, status] of [['stackwire', 'SIGINT', 0], ['program', 'SIGKILL', 137]]) {
    const running = start(t, stackwire, ['record', '-o', file, '--', 'sh', '-c', `echo pid $$; exec ${shape('clock', 60).join(' ')}`]);
    const pid = Number((await running.printed(/pid (\d+)\n/))[1]);
    await untilCpuUsed(pid, 0.2);
    process.kill(victim === 'program' ? pid : running.pid, signal);
    assert.equal((await running.exited)[0], status);
    assert.ok(sumOf(report(file), 'clock_reader', 'total_samples') > 10);
    assert.ok(!fs.existsSync(`/proc/${pid}`));
  }
});

test('an empty recording is a valid trace with a warning, and sampling ends with its client', async t => {
  const server = await serve(t, '--no-waits', '--', 'sleep', 60);
  const events = () => fs.readdirSync(`/proc/${server.pid}/fd`).filter(fd => {
    try { return fs.readlinkSync(`/proc/${server.pid}/fd/${fd}`).includes('perf_event'); } catch { return false; }
  });
  await untilBlocked(await commandPidOf(`http://127.0.0.1:${server.port}/`));
  await untilBlocked(server.pid);
  assert.equal(events().length, 0);
  assert.match(reportOf((await (await startTracing(t, server.page)).stop()).events).warnings[0], /no samples/);
  const {client} = await startTracing(t, server.page);
  assert.ok(events().length > 0);
  await client.close();
  await until('the end of sampling', () => events().length === 0);
  assert.equal(await server.stop('SIGINT'), 0);
});

test('a recording runs as an ordinary user, unless its test asks for root', async t => {
  const userOf = t => Number(recorded(t, '--', 'id', '-u').stdout);
  assert.notEqual(userOf(t), 0);
  await t.test('and root gets kernel frames', t => {
    if (lacksRoot(t, 'to sample the kernel')) return;
    assert.equal(userOf(t), 0);
    const {report: result} = recorded(t, '--', 'dd', 'if=/dev/zero', 'of=/dev/null', 'bs=64k', 'count=50000');
    assert.ok(result.functions.some(({name}) => name === 'vfs_read'), JSON.stringify(result.functions.slice(0, 5)));
  });
});

test('without root and with no locked memory it records, or names the setting', async t => {
  const user = unprivileged(t);
  const limited = command => ['-c', `ulimit -l 0; exec ./stackwire ${command}`];
  succeed('sh', limited('record --sampler perf -o trace.json -- ./shapes clock 0.3'), user);
  assert.ok(sumOf(report(path.join(user.cwd, 'trace.json')), 'clock_reader', 'total_samples') > 20);

  // The limit on locked memory is per user, and this server uses all of it.
  await start(t, 'sh', limited('serve --port 0 --sampler perf --keep 1s -- sleep 60'), user).printed(/listening/);
  const {status, stderr} = exec('sh', limited('record --sampler perf -o trace.json -- true'), user);
  assert.equal(status, 1);
  assert.match(stderr, /kernel\.perf_event_mlock_kb is \d+, ulimit -l is 0/);
});

test('a missing process, program or file, or a port in use, gives a one-line error and status 1', async t => {
  const {port} = await serve(t, '--', 'sleep', 60);
  const output = ['-o', path.join(scratch(t), 'trace.json')];
  for (const [args, message] of [
    [['record', ...output, '--pid', 2 ** 31 - 1], /no process with pid 2147483647/],
    [['record', ...output, '--', './no-such-program'], /cannot run \.\/no-such-program: No such file/],
    [['serve', '--port', 0, 'no-such-file'], /no-such-file: No such file/],
    [['serve', '--port', port, '--', 'true'], /cannot listen on .* Choose another --port/],
  ]) {
    assertRefused(exec(stackwire, args), message);
  }
  assert.deepEqual(fs.readdirSync(path.dirname(output[1])), []);
});

/** Runs stackwire on a terminal of its own. The result's `type` presses keys there. */
function inTerminal(t, ...args) {
  const quoted = [stackwire, ...args].map(word => `'${String(word).replaceAll("'", "'\\''")}'`);
  const running = start(t, 'script', ['-qec', `exec ${quoted.join(' ')}`, '/dev/null']);
  return Object.assign(running, {type: keys => running.child.stdin.write(keys)});
}
const CTRL_C = '\x03';

test('the command decides what Ctrl-C means', async t => {
  if (lacks(t, 'script')) return;
  const file = path.join(scratch(t), 'trace.json');
  const cleansUp = ['sh', '-c', 'trap "sleep 0.5; echo cleaned up; exit 7" INT; echo ready; while :; do :; done'];
  for (const [args, status] of [[['record', '-o', file], 7], [['serve', '--port', 0], 0]]) {
    const running = inTerminal(t, ...args, '--', ...cleansUp);
    await running.printed(/ready/);
    running.type(CTRL_C);
    assert.equal((await running.exited)[0], status);
    await running.printed(/cleaned up/);
  }
  assert.deepEqual(report(file).losses, {});
});

test('a Python prompt outlives Ctrl-C and Ctrl-\\, and a second Ctrl-C ends the recording', async t => {
  if (lacks(t, 'script', 'python3')) return;
  const file = path.join(scratch(t), 'trace.json');
  const running = inTerminal(t, 'record', '-o', file, '--', 'python3', '-i', '-c',
      'import os, signal; signal.signal(signal.SIGQUIT, signal.SIG_IGN); print("pid", os.getpid())');
  const [, pid] = await running.printed(/pid (\d+)[^]*>>>/);
  // Python notices a signal at once only while it waits for a key.
  const promptAfter = text => running.printed(new RegExp(`${text}[^]*>>>`)).then(() => untilBlocked(pid));
  await untilBlocked(pid);
  running.type('\x1c');
  running.type('1111 * 2\n');
  await promptAfter('2222');
  running.type(CTRL_C);
  await promptAfter('KeyboardInterrupt');
  running.type('1111 * 3\n');
  await promptAfter('3333');
  running.type(CTRL_C);
  assert.equal((await running.exited)[0], 0);
  assert.ok(report(file).samples > 0);
});

for (const sampler of ['perf', 'ptrace']) {
  test(`a daemon is sampled by ${sampler}, left running, and reported with its pid`, t => {
    const {stdout, stderr, report: result} = recorded(t, '--sampler', sampler, '--', 'sh', '-c',
        `(setsid ${shape('deep', 20).join(' ')} >/dev/null 2>&1 & echo $!); sleep 0.3`);
    const daemon = Number(stdout);
    process.kill(daemon);
    assert.match(stderr, new RegExp(`left shapes \\(pid ${daemon}\\) running.* --pid ${daemon}\\n`));
    assert.ok(sumOf(result, 'descend', 'total_samples') > 0);
  });

  test(`a set-user-id child keeps its privilege under ${sampler}, with a warning that it is not sampled`, t => {
    if (lacksRoot(t, 'to make a set-user-id program of another user')) return;
    const user = unprivileged(t);
    const [program, owner] = [path.join(user.cwd, 'costs'), user.uid - 1];
    fs.chownSync(program, owner, owner);
    fs.chmodSync(program, 0o4755);
    for (const command of [[program, 'cpu', 20_000, 0], ['sh', '-c', `${program} cpu 20000 0; true`]]) {
      const {stdout} = succeed('./stackwire', ['record', '--sampler', sampler, '-o', 'trace.json', '--', ...command], user);
      assert.match(stdout, new RegExp(`euid ${owner}`));
      assert.match(report(path.join(user.cwd, 'trace.json')).warnings.join(), /costs is not sampled.*set-user-id/);
    }
  });

  test(`${sampler} works in a pid namespace whose /proc is the host's`, t => {
    const unshare = ['--map-root-user', '--pid', '--kill-child'];
    if (exec('unshare', [...unshare, '--mount-proc', 'true']).status !== 0) return skip(t, 'namespaces are not allowed');
    const file = path.join(scratch(t), 'trace.json');
    const {stderr} = succeed('unshare', [...unshare, stackwire, 'record', '--sampler', sampler, '-o', file, '--', ...shape('deep', 0.3)],
        {timeout: 15_000, killSignal: 'SIGKILL'});
    assert.doesNotMatch(stderr, /^stackwire: .*(cannot|not sampled)/m);
    assert.ok(sumOf(report(file), 'descend', 'total_samples') > 20);
  });

  test(`a crash is a marker with its signal, under ${sampler}`, async t => {
    const markersIn = file => fs.readFileSync(file, 'utf8').match(/\w+ \(pid \d+\) was killed by \w+/g) ?? [];
    const file = path.join(scratch(t), 'trace.json');
    const record = ['record', '--sampler', sampler, '-o', file];
    const crashes = 'ulimit -c 0; sleep 0.4; kill -SEGV $$';
    assert.equal(exec(stackwire, [...record, '--', 'sh', '-c', crashes]).status, 128 + 11);
    assert.match(markersIn(file).join(), /^sh \(pid \d+\) was killed by SIGSEGV/);
    assert.equal(exec(stackwire, [...record, '--', 'sh', '-c', 'exit 139']).status, 139);
    assert.deepEqual(markersIn(file), []);
    // The shell becomes `sleep`, which does not wait for its child, so that any kernel keeps the status.
    succeed(stackwire, [...record, '--', 'sh', '-c', `sh -c '${crashes}' & exec sleep 0.8`]);
    assert.match(markersIn(file).join(), /SIGSEGV/);
    succeed('sh', ['-c', `sh -c '${crashes}' & exec ${stackwire} ${record.join(' ')} --pid $!`]);
    assert.match(markersIn(file).join(), /SIGSEGV/);
  });
}
