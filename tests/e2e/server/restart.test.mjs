// The requests of DevTools' "Record and reload", for the commands that are hardest to restart.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import test from 'node:test';
import CDP from 'chrome-remote-interface';
import {reportOf, serve, stackwire, start, sumOf, workload} from '../support/harness.mjs';

/** Records from a restart until the server has printed `pattern`, and resolves to the report. */
async function recordRestart(t, server, pattern) {
  const client = await CDP({target: server.page, local: true});
  t.after(() => client.close());
  const events = [];
  client.on('Tracing.dataCollected', ({value}) => events.push(...value));
  await client.send('Page.navigate', {url: 'about:blank'});
  await client.send('Tracing.start', {});
  await client.send('Page.navigate', {url: 'process://any/'});
  await server.printed(pattern);
  await Promise.all([once(client, 'Tracing.tracingComplete'), client.send('Tracing.end')]);
  return reportOf(events);
}

for (const options of [['--sampler', 'ptrace'], ['--keep', '30s']]) {
  test(`with ${options.join(' ')}, a restart records the new process alone`, async t => {
    const server = await serve(t, ...options, '--', workload('requests'));
    await server.printed(/started as/);
    const result = await recordRestart(t, server, /started as[^]*started as \d+\n/);
    const pid = Number(/(\d+)\n$/.exec(server.out)[1]);
    assert.ok(sumOf(result, 'load_settings') > 0);
    assert.deepEqual([...new Set(result.threads.filter(thread => thread.samples > 0).map(thread => thread.pid))], [pid]);
  });
}

test('a command that has exited is started again, with the limits that it had', async t => {
  const script = 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done; echo limit $(ulimit -n)';
  // stackwire raises its own limit once it has forked the first process.
  const server = start(t, 'prlimit', ['--nofile=500:', stackwire, 'serve', '--port', 0, '--', 'sh', '-c', script]);
  server.page = `ws://${(await server.printed(/&ws=(\S+)\n/))[1]}`;
  await server.printed(/exited with status 0/);
  assert.ok((await recordRestart(t, server, /limit \d+\nlimit \d+\n/)).samples > 0);
  assert.equal(server.out, 'limit 500\nlimit 500\n');
});
