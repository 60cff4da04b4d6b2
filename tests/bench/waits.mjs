// What recording the waits of parked threads and of idle tasks costs.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {stackwire} from '../e2e/support/harness.mjs';
import {inBench, run} from './measure.mjs';

const RECORD = [stackwire, 'record', '-o', inBench('out.json')];
const cpuOf = ({stderr}) => /used (\S+) (\S+)/.exec(stderr).slice(1).reduce((sum, part) => sum + Number(part), 0);

const SECONDS = 30;
const parked = spawn('/usr/bin/python3', ['-c', `import threading, time
for _ in range(1000): threading.Thread(target=time.sleep, args=(999,), daemon=True).start()
print("ready", flush=True); time.sleep(999)`]);
await once(parked.stdout, 'data');
for (const sampler of ['perf', 'ptrace']) {
  const cpu = cpuOf(run('time', '-f', 'used %U %S', ...RECORD, '--sampler', sampler, '--pid', parked.pid, '--duration', `${SECONDS}s`));
  console.log(`1,000 parked threads cost stackwire ${(100 * cpu / SECONDS).toFixed(1)}% of a core, by ${sampler}`);
}
parked.kill();

for (const [what, ending] of [['sleeps', 'await never.wait()'], ['wakes 50 times a second', 'while True: await asyncio.sleep(0.02)']]) {
  const costs = [];
  for (const tasks of [0, 10_000]) {
    const loop = spawn('/usr/bin/python3', ['-c', `import asyncio
async def main():
    never = asyncio.Event()
    idlers = [asyncio.create_task(never.wait()) for _ in range(${tasks})]
    await asyncio.sleep(0.1)
    print("ready", flush=True)
    ${ending}
asyncio.run(main())`]);
    await once(loop.stdout, 'data');
    costs.push((100 * cpuOf(run('time', '-f', 'used %U %S', ...RECORD, '--pid', loop.pid, '--duration', `${SECONDS}s`)) / SECONDS).toFixed(1));
    loop.kill();
  }
  console.log(`an event loop that ${what} costs stackwire ${costs[0]}% of a core, and ${costs[1]}% with 10,000 idle tasks`);
}
