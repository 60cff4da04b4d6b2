// What recording waits costs: a program that only switches, and one whose threads are parked.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {stackwire} from '../e2e/harness.mjs';
import {inBench, inTurn, run} from './measure.mjs';

const RECORD = [stackwire, 'record', '-o', inBench('out.json'), '--'];
const PERF = ['perf', 'record', '-q', '-F', 1000, '-e', 'cpu-clock', '--call-graph', 'dwarf', '-o', inBench('out.data'), '--'];
const cpuOf = ({stderr}) => /used (\S+) (\S+)/.exec(stderr).slice(1).reduce((sum, part) => sum + Number(part), 0);

// On one core, since waking another one in a virtual machine takes a time that varies severalfold.
const PIPE = ['time', '-f', 'used %U %S', 'taskset', '-c', 0, 'perf', 'bench', 'sched', 'pipe', '-l', 700_000];
const [alone, ...under] = await inTurn([[], RECORD, PERF].map(recorder => () => ({cpu: cpuOf(run(...recorder, ...PIPE))})));
const [ours, perf] = under.map(({cpu}) => `${(100 * (cpu / alone.cpu - 1)).toFixed(1)}%`);
console.log(`perf bench sched pipe takes ${ours} more CPU time under stackwire, and ${perf} under perf record`);

const SECONDS = 30;
const parked = spawn('/usr/bin/python3', ['-c', `import threading, time
for _ in range(1000): threading.Thread(target=time.sleep, args=(999,), daemon=True).start()
print("ready", flush=True); time.sleep(999)`]);
await once(parked.stdout, 'data');
for (const sampler of ['perf', 'ptrace']) {
  const cpu = cpuOf(run('time', '-f', 'used %U %S', ...RECORD.slice(0, -1), '--sampler', sampler, '--pid', parked.pid, '--duration', `${SECONDS}s`));
  console.log(`1,000 parked threads cost stackwire ${(100 * cpu / SECONDS).toFixed(1)}% of a core, by ${sampler}`);
}
parked.kill();
