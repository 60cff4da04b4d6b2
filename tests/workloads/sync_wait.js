// Spends 0.6 s blocked and 0.1 s computing, and prints the CPU time that it used, in microseconds.
import {execSync} from 'node:child_process';

execSync('sleep 0.6');
for (const end = Date.now() + 100; Date.now() < end;);
const {user, system} = process.cpuUsage();
console.log('cpu', user + system);
