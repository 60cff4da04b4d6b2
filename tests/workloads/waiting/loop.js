// An event loop that waits for a timer beside an idle connection, then for a slow peer, and stalls twice.
import {execSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import net from 'node:net';
import {setTimeout as sleep} from 'node:timers/promises';

const PEER = `const server = require('net').createServer(client => client.on('data', () => setTimeout(() => client.write('!'), 500)));
server.listen(0, '127.0.0.1', () => console.log(server.address().port));`;

async function connect(name) {
  const peer = spawn(process.execPath, ['-e', PEER]);
  const port = Number(await once(peer.stdout, 'data'));
  process.on('exit', () => peer.kill());
  console.log(name, port);
  return net.connect(port, '127.0.0.1');
}

function readRevision() {
  execSync('sleep 0.4');
}

function takeStock() {
  for (const end = Date.now() + 200; Date.now() < end;);
}

await connect('silent');
const supplier = await connect('supplier');
await sleep(400);
supplier.write('?');
await once(supplier, 'data');
setTimeout(readRevision, 50);
setTimeout(takeStock, 600);
setTimeout(process.exit, 900);
