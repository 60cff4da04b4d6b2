// --memory: what the program pays, beside heaptrack and memray, and whether stackwire itself levels off.
import {spawn} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {stackwire, succeed, workload} from '../e2e/support/harness.mjs';
import {inBench, inTurn, NATIVE_WORK, run} from './measure.mjs';

const RECORD = [stackwire, 'record', '-o', inBench('out.json')];
const python = path.join(path.dirname(succeed('which', ['memray']).stdout.trim()), 'python3');
fs.writeFileSync(inBench('allocates.py'), `import ast, difflib, json
text = open(difflib.__file__).read()
for _ in range(60): json.loads(json.dumps([ast.dump(node) for node in ast.parse(text).body]))`);

/** The command's own time, without that of a recorder's start and end. */
const timeOf = (wrapper, command) => () => {
  run(...wrapper, 'time', '-f', '%e', '-o', inBench('time'), ...command);
  return {seconds: Number(fs.readFileSync(inBench('time'), 'utf8'))};
};
const loop = [workload('costs'), 'malloc', 40_000, 0];
const script = [python, inBench('allocates.py')];

console.log('| Work | Plain | Added by record | Added by record --memory | Peer | Added by it |');
for (const [work, command, peerName, peer] of [
  ['Small malloc and free', loop, 'heaptrack', ['heaptrack', '-o', inBench('heaptrack'), ...loop]],
  ['A C++ compile', NATIVE_WORK.compiler],
  ['Python, ast and json', script, 'memray', [python, '-m', 'memray', 'run', '-qf', '--trace-python-allocators', '-o', inBench('memray.bin'), script[1]]],
]) {
  const [plain, ...others] = await inTurn([timeOf([], command), timeOf([...RECORD, '--'], command),
    timeOf([...RECORD, '--memory', '--'], command), ...peer ? [timeOf([], peer)] : []]);
  const [without, ours, theirs] = others.map(({seconds}) => `${(seconds - plain.seconds).toFixed(2)} s (${(100 * (seconds / plain.seconds - 1)).toFixed(1)}%)`);
  console.log(`| ${work} | ${plain.seconds.toFixed(2)} s | ${without} | ${ours} | ${peerName ?? ''} | ${theirs ?? ''} |`);
}

// At 10 Hz the samples of CPU time, which do grow with the length, are too few to matter.
const minutes = Number(process.env.MINUTES ?? 60);
const recorder = spawn(stackwire, [...RECORD.slice(1), '--memory', '--rate', '10', '--no-waits', '--', workload('costs'), 'malloc', 2e9, 0].map(String), {stdio: 'ignore'});
console.log('| Minutes of allocation | stackwire\'s anonymous memory |');
for (let step = 1; step <= 6; step++) {
  await sleep(minutes * 10_000);
  const [, kibibytes] = /RssAnon:\s+(\d+)/.exec(fs.readFileSync(`/proc/${recorder.pid}/status`, 'utf8'));
  console.log(`| ${step * minutes / 6} | ${Math.round(kibibytes / 1024)} MiB |`);
}
recorder.kill();
