// The .deb on a stock Debian system, which scripts/test-guest boots. The guest may be emulated, and
// some twenty times slower than a real machine, so these tests check names and shares, and no rates.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertNear, root, scratch, succeed, sumOf} from '../support/harness.mjs';
import {attempt, background, disconnect, eventually, monitor, run, sysctl} from './guest.mjs';

test.after(disconnect);

// A guest that was kept running may have these very files already.
await run(`
  blockdev --flushbufs /dev/vdb && mkdir -p /opt/test && cd /opt/test
  [[ $(tar -xOf /dev/vdb --occurrence ./checksum) != $(cat checksum) ]] || exit 0
  tar -xf /dev/vdb --exclude ./checksum
  dpkg -i source/stackwire.deb
  systemctl daemon-reload
  tar -xf /dev/vdb --occurrence ./checksum`);

const manual = (await run('cat /usr/share/doc/stackwire/docs/guides/production.md')).replaceAll('\\\n', '');
/** The command that starts like this in the package's own docs/guides/production.md. */
const documented = start => manual.split('\n').find(line => line.startsWith(start));

const BUSY = '/opt/test/costs cpu 2000000000 0';
const RUNTIMES = {
  Java: 'java -Xshare:auto -XX:TieredStopAtLevel=1 -cp /opt/test Layers 600',
  Python: 'python3 /opt/test/layers.py 600',
  'Node.js': '/opt/test/node /opt/test/layers.mjs 600',
};
const PERF_ALLOWED = {'kernel.perf_event_paranoid': 2};
/** With this much locked memory, the empty CPU slots cannot be what fails a test. */
const PERF_UNLIMITED = {...PERF_ALLOWED, 'kernel.perf_event_mlock_kb': 32_768};
const YAMA = {'kernel.yama.ptrace_scope': 1};

const reportOf = async (file, flags = '') => JSON.parse(await run(`stackwire report --json ${flags} ${file}`));
const summary = ({functions, warnings}) => JSON.stringify([functions.slice(0, 8).map(({name}) => name), warnings]);

/** Runs `stackwire record` to its end: {file, stderr, report}. */
async function recorded(args, user = 'user') {
  const file = `/tmp/${user}.json`;
  const {status, stderr} = await attempt(`stackwire record --rate 200 -o ${file} ${args}`, user);
  assert.equal(status, 0, stderr);
  return {file, stderr, report: await reportOf(file)};
}

/** Runs `stackwire record --all` at its default rate: {file, stderr, report}. */
async function recordedMachine(user, flags) {
  const file = `/tmp/all-${user}.json`;
  const {status, stderr} = await attempt(`stackwire record --all -o ${file} ${flags}`, user);
  assert.equal(status, 0, stderr);
  return {file, stderr, report: await reportOf(file)};
}

function assertHas(report, ...names) {
  for (const name of names) assert.ok(report.functions.some(row => row.name.split('.').at(-1) === name), `${name} is not in ${summary(report)}`);
}

/**
 * Waits for a server's address in its log, and resolves to the report of some seconds from it.
 * The busy process is held until then, since it would take half of an emulated machine.
 */
async function recordedByServer(showLog, busyPid) {
  await run(`kill -STOP ${busyPid}`);
  const line = await eventually(`${showLog} 2>&1 | grep -o 'download: http.*'`, showLog);
  const url = `http://127.0.0.1:9222${new URL(line.replace('download: ', '')).pathname}`;
  await run(`rm -f served.json; kill -CONT ${busyPid}
    setpriv --reuid user curl -sS --fail-with-body -X POST '${url}api/targets/default/record?seconds=4&format=devtools' >served.json ||
      { cat served.json; exit 1; }
    kill -STOP ${busyPid}`);
  return reportOf('served.json');
}

test('the guest has Debian\'s settings, empty CPU slots and no network', async () => {
  assert.equal(await run('sysctl -n kernel.perf_event_paranoid'), '3');
  assert.equal(await run('cat /sys/devices/system/cpu/{online,possible}'), '0-1\n0-239');
  assert.equal(await run('find /sys/class/net -type l ! -lname "*/virtual/*"'), '');
});

const propertyOf = (unit, name) => run(`systemctl show --value -p ${name} ${unit}`);
/** The command that shows the log of the unit's present run. */
const logOf = async unit => `journalctl -o cat _SYSTEMD_INVOCATION_ID=${await propertyOf(unit, 'InvocationID')}`;

test('unit: it records redis-server with perf events, with names in the kernel too', async t => {
  const unit = 'stackwire@redis-server';
  t.after(() => run(`systemctl stop ${unit} redis-server`));
  await run('systemctl start redis-server');
  await run(documented('systemctl start'));
  const log = await logOf(unit);
  const {pid} = await background(t, 'redis-benchmark -q -l -c 2 -P 50 -t set');
  assertHas(await recordedByServer(log, pid), 'processCommand', 'tcp_sendmsg');
  assert.doesNotMatch(await run(log), /ptrace|may not read/);
  assert.notEqual(await run(`ps -o uid= ${await propertyOf(unit, 'MainPID')}`), '0');
  assert.equal(await run('curl -s -o /dev/null -w "%{http_code}" http://127.0.0.1:9222/json/list', 'user'), '401');
});

test('unit: it records a Python service, follows its restart, and leaves it running', async t => {
  const unit = 'stackwire@layers';
  await sysctl(t, YAMA);
  t.after(() => run(`systemctl stop layers ${unit}`));
  const recordedService = async () => {
    const pid = await propertyOf('layers', 'MainPID');
    await eventually(`test $(ls /proc/${pid}/task | wc -l) = 2`);
    return {pid, report: await recordedByServer(await logOf(unit), pid)};
  };
  await run(`systemd-run --collect --unit layers -p DynamicUser=yes -p Restart=always ${RUNTIMES.Python}; systemctl start ${unit}`);
  const first = await recordedService();
  assertHas(first.report, 'in_script', 'in_native', 'weigh');

  const firstRun = await propertyOf(unit, 'InvocationID');
  await run(`kill -KILL ${first.pid}`);
  await eventually(`systemctl show --value -p InvocationID ${unit} | grep -v -e ${firstRun} -e '^$'`);
  const {pid, report} = await recordedService();
  assertHas(report, 'in_script');

  await run(`rm -f /var/lib/stackwire/layers/*.json; kill -USR1 ${await propertyOf(unit, 'MainPID')}`);
  await eventually('ls /var/lib/stackwire/layers/*.json', await logOf(unit));
  await run(`kill -CONT ${pid}; systemctl stop ${unit}`);
  assert.equal(await propertyOf(unit, 'Result'), 'success');
  assert.doesNotMatch(await run(`cat /proc/${pid}/task/*/status`), /^(State:\s+[tT]|TracerPid:\s+[1-9])/m);
});

/** Starts a command as a service that ends with the test, and resolves to its pid once it has printed "ready". */
async function service(t, name, command, user = 'root') {
  t.after(() => attempt(`systemctl stop ${name}`));
  await run(`rm -f ${name}.log; systemd-run --collect --unit ${name} --uid ${user} -p StandardOutput=file:/tmp/${name}.log ${command}`);
  await eventually(`grep -q ready ${name}.log`, `cat ${name}.log`);
  return Number(await propertyOf(name, 'MainPID'));
}

const cpuSecondsOf = async (...pids) => (await run(pids.map(pid =>
  `awk '{ sum += $1 / 1e9 } END { print sum }' /proc/${pid}/task/*/schedstat`).join(';'))).split('\n').map(Number);

test('--all ranks three busy runtimes among 500 idle processes, and pprof reads a scrape by cgroup', async t => {
  await service(t, 'idlers', 'bash -c "for _ in {1..500}; do sleep 9999 & done; echo ready; wait"');
  const programs = [];
  for (const [name, runtime, quota] of [['shop', 'Python', 60], ['search', 'Java', 35], ['site', 'Node.js', 15]]) {
    programs.push({name, pid: await service(t, name, RUNTIMES[runtime])});
    await run(`systemctl set-property --runtime ${name} CPUQuota=${quota}%; kill -STOP ${programs.at(-1).pid}`);
  }
  const pids = programs.map(({pid}) => pid);
  const server = await background(t, 'stackwire serve --all --keep 1s', {user: 'root', ready: 'download:'});
  await run(`kill -CONT ${pids.join(' ')}`);
  const file = 'machine.json';
  const record = seconds => `curl -sSf -X POST -o ${file} 'http://127.0.0.1:9222/api/targets/default/record?seconds=${seconds}&format=devtools'`;
  // An emulated machine takes a long time to load the symbols of the three runtimes.
  await eventually(`${record(2)} && test $(grep -o '[Ll]ayers\\.\\(py\\|mjs\\|java\\)"' ${file} | sort -u | wc -l) = 3`, `cat ${server.log}`);

  const before = await cpuSecondsOf(...pids, server.pid);
  await run(`curl -sSf -o scrape.pb.gz 'http://127.0.0.1:9222/debug/pprof/profile?seconds=30' & ${record(30)}; wait $!`);
  const used = (await cpuSecondsOf(...pids, server.pid)).map((seconds, i) => seconds - before[i]);
  await run(`kill -STOP ${pids.join(' ')}`);
  const report = await reportOf(file);
  t.diagnostic(await run(`stackwire report ${file}`));

  const timeOf = pid => report.threads.filter(thread => thread.pid === pid).reduce((sum, thread) => sum + thread.busy_us, 0);
  const ranking = [...new Set(report.threads.filter(({process}) => process !== 'stackwire').map(({pid}) => pid))].sort((a, b) => timeOf(b) - timeOf(a));
  assert.deepEqual(ranking.slice(0, 3), pids);
  assert.ok(ranking.length < 100, `${ranking.length} processes are in the recording, although the idle ones never ran`);
  fs.writeFileSync(path.join(root, 'build/guest/machine.json'), await run(`cat ${file}`));
  for (const pid of pids) assertHas(await reportOf(file, `--process ${pid}`), 'in_script');

  const scrape = path.join(scratch(t), 'scrape.pb.gz');
  fs.writeFileSync(scrape, Buffer.from(await run('base64 scrape.pb.gz'), 'base64'));
  const pprof = (...flags) => succeed('go', ['tool', 'pprof', '-symbolize=none', '-unit=ms', ...flags, scrape]).stdout;
  t.diagnostic(pprof('-tags').split('\n\n').find(table => table.trim().startsWith('cgroup')));
  const sampled = programs.map(({name}, i) => {
    const top = pprof('-top', '-nodefraction=0', `-tagfocus=cgroup=/${name}.service$`);
    assert.match(top, /in_script/);
    const seconds = /accounting for ([\d.]+)ms/.exec(top)[1] / 1000;
    t.diagnostic(`${name}: ${seconds.toFixed(1)} s in the scrape, ${used[i].toFixed(1)} s by the scheduler`);
    return seconds;
  });
  // An emulated CPU misses timer ticks whenever its host is busy, so only the shares can be compared.
  const shareOf = (times, i) => 100 * times[i] / (times[0] + times[1] + times[2]);
  programs.forEach(({name}, i) => assertNear(shareOf(sampled, i), shareOf(used, i), 4, `the share of ${name}`));
  t.diagnostic(`stackwire itself: ${used[3].toFixed(1)} s, ${(100 * used[3] / used.reduce((a, b) => a + b)).toFixed(1)}% of the CPU time`);
});

for (const [sampler, settings] of [['ptrace', {}], ['perf', PERF_ALLOWED]]) {
  test(`--all without privileges takes the user's own processes by ${sampler}, and says so`, async t => {
    await sysctl(t, {'kernel.yama.ptrace_scope': 0, ...settings});
    const own = await service(t, 'mine', RUNTIMES.Python, 'user');
    const others = await background(t, BUSY, {user: 'root'});
    const {stderr, report} = await recordedMachine('user', '--duration 6s');
    assert.match(stderr, /Only your own processes are recorded/);
    assert.equal(/sampling with ptrace/i.test(stderr), sampler === 'ptrace');
    assertHas(report, 'in_script');
    assert.ok(report.threads.some(({pid}) => pid === own) && !report.threads.some(({pid}) => pid === others.pid));
    for (const {samples} of report.threads.filter(({pid}) => pid === own)) assert.ok(samples <= 20 * report.span_us / 1e6 + 2, `${samples} samples`);
  });
}

test('--all works with top and dump, and names a container', async t => {
  t.after(() => run('docker rm -f $(docker ps -aq)'));
  const id = await run(`docker run -d --network none -v /opt/test:/opt/test debian:12-slim ${BUSY}`);
  const sleeper = await background(t, 'sleep 600');
  assert.match(await run('stackwire top --all --duration 4s'), new RegExp(`costs.*${id.slice(0, 12)}`));
  const {threads} = JSON.parse(await run('stackwire dump --all --json --duration 2s'));
  assert.equal(threads.find(({pid}) => pid === sleeper.pid)?.cause, 'sleep');
  assert.ok(threads.some(({stack}) => stack.some(({name}) => name === 'work')));
});

for (const sampler of ['perf', 'ptrace']) {
  test(`--cgroup takes a service's later processes and follows its restart, by ${sampler}`, async t => {
    await run(`echo 'echo ready; while :; do /opt/test/costs cpu 30000 0; done' >batch.sh`);
    const first = await service(t, 'batch', 'bash /tmp/batch.sh');
    const outside = await background(t, BUSY);
    const recorder = await background(t, `stackwire record --sampler ${sampler} --cgroup /system.slice/batch.service -o batch.json`,
        {user: 'root', ready: 'recording until'});
    const awaitRuns = async () => eventually(`test $(grep -c wall batch.log) -ge $((\${start:=$(grep -c wall batch.log || true)} + 3))`);
    await awaitRuns();
    await run('systemctl stop batch');
    const second = await service(t, 'batch', 'bash /tmp/batch.sh');
    await eventually(`grep -q 'pid ${second}' ${recorder.log}`, `cat ${recorder.log}`);
    await awaitRuns();
    await run(`kill -TERM ${recorder.pid}`);
    await eventually(`! kill -0 ${recorder.pid}`, `cat ${recorder.log}`);
    const busyPids = (await reportOf('batch.json', '--focus ^work$')).threads.map(({pid}) => pid);
    assert.ok(busyPids.some(pid => pid > first && pid < second) && busyPids.some(pid => pid > second), `${busyPids} beside ${first} and ${second}`);
    assert.ok(!busyPids.includes(outside.pid));
  });
}

let image;
const buildImage = () => image ??= run(`cd /opt/test/source && ${documented('docker build')}`);

for (const {who, user, settings, flags = ''} of [
  {who: 'root', user: '0:0'},
  {who: 'another user, with Yama at 1', user: '1234:1234', settings: YAMA},
  {who: 'a user with another group id', user: '1234:4321'},
  {who: 'a user, with perf events', user: '1234:4321', flags: ' --cap-add SYS_ADMIN'},
]) {
  test(`container: it records an application that runs as ${who}`, async t => {
    await buildImage();
    if (settings) await sysctl(t, settings);
    t.after(() => run('docker rm -f $(docker ps -aq)'));
    // Only the application's own user may read its binary.
    const pid = await run(`install -D -m 500 -o ${user.split(':')[0]} /opt/test/costs /opt/app/costs
      docker run -d --name app --network none --user ${user} -v /opt/app:/opt/test debian:12-slim ${BUSY} >/dev/null
      docker inspect -f '{{.State.Pid}}' app`);
    const {log} = await background(t, documented('docker run').replace('docker run', `$&${flags}`), {user: 'root'});
    const report = await recordedByServer(`cat ${log}`, pid);
    assertHas(report, 'work', 'main');
    assert.ok(sumOf(report, 'work', 'total') > 0.5 * report.metric.total, summary(report));
    assert.equal(/sampling with ptrace/.test(await run(`cat ${log}`)), !flags);
  });
}

const REMEDY = /kernel\.yama\.ptrace_scope is 1\. Run stackwire with sudo, start the program after --, or run: (sudo sysctl \S+)$/m;

for (const [name, command] of Object.entries(RUNTIMES)) {
  test(`Yama: --pid says that the memory of ${name} is refused, and its advice works`, async t => {
    await sysctl(t, {...PERF_UNLIMITED, ...YAMA});
    const {pid} = await background(t, command, {ready: 'ready'});
    const {stderr, report} = await recorded(`--pid ${pid} --duration 2s`);
    const refusal = report.warnings.find(warning => /is shown as machine code/.test(warning));
    assert.match(refusal ?? summary(report), /may not read the program's memory/);
    assert.ok(stderr.includes(refusal), stderr);
    assert.doesNotMatch(stderr, /debug package|version|can be read/);

    await run(REMEDY.exec(refusal)[1].replace('sudo ', ''));
    const allowed = (await recorded(`--pid ${pid} --duration 3s`)).report;
    assertHas(allowed, 'in_script');
    assert.doesNotMatch(allowed.warnings.join(), /may not read/);
  });
}

test('Yama: --pid says why waits have no stack, and root gets them', async t => {
  await sysctl(t, {...PERF_UNLIMITED, ...YAMA});
  const {pid} = await background(t, 'sleep 600');
  const {report} = await recorded(`--pid ${pid} --duration 1s`);
  assert.match(report.warnings.find(warning => warning.startsWith('Waits have no stack')) ?? summary(report), REMEDY);
  const {file, stderr} = await recorded(`--pid ${pid} --duration 1s`, 'root');
  assert.doesNotMatch(stderr, /may not read/);
  assert.equal((await reportOf(file, '--metric wait')).waits[0].cause, 'sleep');
});

test('Yama: the ptrace sampler says what to type for --pid, at each scope', async t => {
  const {pid} = await background(t, BUSY);
  await sysctl(t, YAMA);
  for (const [scope, advice] of [[1, REMEDY], [2, /ptrace_scope is 2\. Run stackwire with sudo, or run: sudo sysctl/]]) {
    await run(`sysctl kernel.yama.ptrace_scope=${scope}`);
    const {status, stderr} = await attempt(`stackwire record -o refused.json --pid ${pid} --duration 1s`, 'user');
    assert.equal(status, 1);
    assert.match(stderr, advice);
  }
});

for (const [sampler, settings] of [['auto', {}], ['ptrace', {}], ['perf', PERF_ALLOWED]]) {
  test(`Yama: a command after -- is recorded for an ordinary user, by --sampler ${sampler}`, async t => {
    await sysctl(t, {...YAMA, ...settings});
    const native = await recorded(`--sampler ${sampler} --duration 2s -- sh -c '${BUSY}; true'`);
    assertHas(native.report, 'work', 'main');
    const python = await recorded(`--sampler ${sampler} -- python3 /opt/test/layers.py 2`);
    assertHas(python.report, 'in_script', 'in_native');
    assert.doesNotMatch(native.stderr + python.stderr, /may not read|machine code|cannot/);
  });
}

/** Puts a CPU into an empty slot, and resolves to its number. It is offline when the test ends. */
async function plugCpu(t) {
  const slots = await monitor.call('query-hotpluggable-cpus');
  const {type, props} = slots.findLast(slot => !slot['qom-path']);
  const cpu = slots.filter(slot => slot['qom-path']).length;
  await monitor.call('device_add', {driver: type, id: `cpu${cpu}`, ...props});
  t.after(() => run(`chcpu -d ${cpu}`));
  await eventually(`chcpu -e ${cpu}`);
  return cpu;
}

for (const how of ['--', '--pid']) {
  test(`CPUs: an ordinary user's ${how} follows a CPU that comes, goes and comes again`, async t => {
    await sysctl(t, PERF_ALLOWED);
    // Each program is held from before the CPU comes, and then runs only where it is put.
    await run(`rm -rf cpus; mkdir cpus; cd cpus; mkfifo start end
      for name in child orphan evicted returned; do cp /opt/test/costs $name; done
      cat >family <<'END'
        cd /tmp/cpus; echo recording; read <start
        hold() { "\${@:2}" >$1.out & sleep 0.3; [[ $1 != threads ]] || until grep -q ready threads.out; do sleep 0.1; done; kill -STOP $!; echo $! >$1.pid; }
        for name in child evicted returned; do hold $name ./$name cpu 2000000000 0; done
        (hold orphan setsid ./orphan cpu 2000000000 0)
        hold threads python3 /opt/test/layers.py 600
        read <end; cat /proc/uptime >ended\nEND`, 'user');
    t.after(() => attempt('kill -KILL $(cat cpus/*.pid)'));
    const target = how === '--' ? 'bash cpus/family' : (await background(t, 'bash cpus/family')).pid;
    const recorder = await background(t, `stackwire record --sampler perf --rate 200 --no-script-frames -o cpus/trace.json ${how} ${target}`, {ready: 'recording\\|cannot'});
    assert.doesNotMatch(await run(`cat ${recorder.log}`), /cannot/);
    await run('echo >cpus/start', 'user');
    await eventually('test -s cpus/threads.pid');

    const cpu = await plugCpu(t);
    await run(`cd cpus; cat /proc/uptime >plugged; sleep 1
      move() { taskset -apc ${cpu} $(<$1.pid); }
      work() { kill -CONT $(<$1.pid); sleep 1.5; kill -STOP $(<$1.pid); }
      for name in child orphan threads; do move $name; work $name; done
      move evicted; chcpu -d ${cpu}; work evicted
      chcpu -e ${cpu}; move returned; work returned`);
    const programs = (await run(`cd cpus; for file in *.pid; do
      echo \${file%.pid} $(<$file) $(awk '{ sum += $1 / 1000 } END { print int(sum) }' /proc/$(<$file)/task/*/schedstat); done`)).split('\n');
    await run('echo >cpus/end', 'user');
    await eventually(`! kill -0 ${recorder.pid}`, `cat ${recorder.log}`);

    const whole = await reportOf('cpus/trace.json');
    const [plugged, ended] = (await run('cat cpus/plugged cpus/ended')).split('\n').map(parseFloat);
    const later = await reportOf('cpus/trace.json', `--from ${Math.round(whole.span_us / 1000 - 1000 * (ended - plugged))}ms`);
    assert.equal(programs.length, 5);
    for (const [name, pid, cpuTime] of programs.map(line => line.split(' '))) {
      const total = ({threads}, column) => threads.filter(thread => thread.pid === Number(pid)).reduce((sum, thread) => sum + (thread[column] ?? 0), 0);
      t.diagnostic(`${name}: ${total(later, 'samples')} samples after the hot-plug; ran ${total(whole, 'running_us')} of ${cpuTime} µs`);
      // An emulated CPU misses timer ticks whenever its host is busy, but no context switch.
      assert.ok(total(later, 'samples') >= 10, `${name} has no samples on the new CPU`);
      assertNear(total(whole, 'running_us') / cpuTime, 1, 0.2, `the running time of ${name} over its CPU time`);
    }
  });
}

test('--unwind fp works for an ordinary user', async t => {
  await sysctl(t, PERF_ALLOWED);
  assertHas((await recorded(`--unwind fp --duration 2s -- ${BUSY}`)).report, 'work', 'main');
});
