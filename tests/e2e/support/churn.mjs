// Programs that keep loading new code, for measuring the memory of a flight recorder that samples them.
import fs from 'node:fs';
import {workload} from './harness.mjs';

export const residentMiB = ({pid}) => /VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

/** A command that runs one new binary after another, each for a moment, as a test suite does. */
export const shortLivedBinaries = (folder, pause = 0) => ['sh', '-c', `i=0; while cp ${workload('compiles')} ${folder}/app$i; do
    ${folder}/app$i churn 0.01; rm -f ${folder}/app$((i - 100)); i=$((i + 1)); sleep ${pause}; done`];

/** A command whose compiled code has a new name every millisecond. */
export const newJitNames = seconds => [workload('compiles'), 'churn', seconds];
