// Runs commands in the virtual machine that scripts/test-guest has started.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import net from 'node:net';
import path from 'node:path';
import readline from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {root} from '../support/harness.mjs';

/** QEMU's monitor and its guest agent both take a line of JSON and answer with one. */
async function connect(name) {
  const socket = net.connect(path.join(root, 'build/guest', name));
  await once(socket, 'connect');
  const waiting = new Map();
  readline.createInterface({input: socket}).on('line', line => {
    const reply = JSON.parse(line);
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  let count = 0;
  async function call(execute, args = {}) {
    // An earlier run that was interrupted may have left its answers behind.
    const id = `${process.pid}.${++count}`;
    socket.write(`${JSON.stringify({execute, arguments: args, id})}\n`);
    const late = {error: {desc: 'no answer in 10 minutes; see build/guest/console.log'}};
    const reply = await Promise.race([new Promise(resolve => waiting.set(id, resolve)), sleep(600_000, late, {ref: false})]);
    assert.ok(!reply.error, `${execute}: ${reply.error?.desc}`);
    return reply.return;
  }
  return {call, close: () => socket.destroy()};
}

const agent = await connect('agent.socket');
export const monitor = await connect('monitor.socket');
await monitor.call('qmp_capabilities');

export function disconnect() {
  agent.close();
  monitor.close();
}

/** Runs a bash script in /tmp as `user`, to its end or its first error: {status, stdout, stderr}. */
export async function attempt(script, user = 'root') {
  const {pid} = await agent.call('guest-exec', {
    'path': 'setpriv',
    'arg': ['--reuid', user, '--regid', user, '--init-groups', '--reset-env', 'timeout', '600', 'bash', '-ec', `cd /tmp; ${script}`],
    'capture-output': true,
  });
  for (let pause = 100; ; pause = Math.min(1.5 * pause, 1000)) {
    await sleep(pause);
    const result = await agent.call('guest-exec-status', {pid});
    const text = key => Buffer.from(result[key] ?? '', 'base64').toString();
    if (result.exited) return {status: result.exitcode, stdout: text('out-data'), stderr: text('err-data')};
  }
}

/** Runs a script that must succeed, and resolves to its standard output. */
export async function run(script, user) {
  const {status, stdout, stderr} = await attempt(script, user);
  assert.equal(status, 0, `${script}\n${stdout}${stderr}`);
  return stdout.trim();
}

/** Repeats a command until it succeeds, and resolves to its output. If it never does, `explain` is run. */
export const eventually = (command, explain = '') =>
  run(`until ${command}; do if ((SECONDS > 120)); then ${explain || ':'}; exit 1; fi; sleep 1; done`);

/** Sets kernel settings until the test ends. */
export async function sysctl(t, settings) {
  const before = await run(`sysctl ${Object.keys(settings).join(' ')}`);
  t.after(() => run(`sysctl -p - <<<'${before}'`));
  await run(`sysctl ${Object.entries(settings).map(([name, value]) => `${name}=${value}`).join(' ')}`);
}

let started = 0;

/** Starts a command in the background, which ends with the test, and resolves to its pid once it has printed `ready`. */
export async function background(t, command, {user = 'user', ready} = {}) {
  const log = `/tmp/background-${process.pid}-${++started}.log`;
  const pid = Number(await run(`setsid ${command} >${log} 2>&1 </dev/null & echo $!`, user));
  t.after(() => attempt(`kill -KILL -- -${pid}`));
  if (ready) await eventually(`grep -q '${ready}' ${log}`, `cat ${log}`);
  return {pid, log};
}
