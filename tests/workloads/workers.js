// split.js on the main thread until the input ends. Each line of input starts a worker.
import process from 'node:process';
import {createInterface} from 'node:readline';
import {isMainThread, Worker, workerData} from 'node:worker_threads';
import {keepWorking, splitRound} from './split.js';

function briefWork() {
  for (const end = Date.now() + 800; Date.now() < end;) splitRound();
}

if (isMainThread) {
  const commands = createInterface({input: process.stdin});
  commands.on('close', keepWorking());
  commands.on('line', name => {
    const worker = new Worker(new URL(import.meta.url), {name, workerData: name});
    worker.on('online', () => console.log(`started ${name}`));
    worker.on('exit', () => console.log(`done ${name}`));
    if (name === 'steady') worker.unref();
  });
  console.log('ready');
} else if (workerData === 'steady') {
  keepWorking();
} else {
  briefWork();
}
