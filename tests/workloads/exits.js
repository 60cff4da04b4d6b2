// Each line of input runs a worker, except "exit". The program ends with its input.
import process from 'node:process';
import {createInterface} from 'node:readline';
import {isMainThread, Worker, workerData} from 'node:worker_threads';

if (isMainThread) {
  createInterface({input: process.stdin}).on('line', name => {
    if (name === 'exit') process.exit(0);
    const started = new Int32Array(new SharedArrayBuffer(4));
    new Worker(new URL(import.meta.url), {workerData: started}).on('exit', () => console.log(`done ${name}`));
    // Some libraries wait for a worker like this, with no turn of the event loop.
    if (name === 'blocking') Atomics.wait(started, 0, 0);
  });
  console.log('ready');
} else {
  Atomics.store(workerData, 0, 1);
  Atomics.notify(workerData, 0);
}
