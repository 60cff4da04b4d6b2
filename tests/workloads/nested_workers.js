// Works, starts a worker that does the same, and so on to the depth given. It ends by itself.
import process from 'node:process';
import {isMainThread, Worker, workerData} from 'node:worker_threads';
import {splitRound} from './split.js';

const depth = isMainThread ? Number(process.argv[2]) : workerData;
for (const end = Date.now() + 300; Date.now() < end;) splitRound();
if (depth > 0) new Worker(new URL(import.meta.url), {workerData: depth - 1});
if (isMainThread) process.exitCode = 3;
