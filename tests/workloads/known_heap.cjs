// Leaks 80 MiB, holds 128 MiB for a while, and churns through 480 MiB, and prints those bytes.
// With `worker` or `child`, a worker or a child process does that. With `wait`, it starts at a line
// of input, and stays until the input ends.
const {execFileSync} = require('node:child_process');
const {Worker} = require('node:worker_threads');

// An array takes 48 bytes, and 8 for each element.
const KIB_OF_ELEMENTS = 122;
const MIB = 1 << 20;

function leak() {
  for (let i = 0; i < 80 << 10; i++) {
    const block = new Array(KIB_OF_ELEMENTS);
    block[0] = globalThis.leaked;
    globalThis.leaked = block;
  }
}

function peak() {
  for (let i = 0; i < 128 << 10; i++) {
    const block = new Array(KIB_OF_ELEMENTS);
    block[0] = globalThis.held;
    globalThis.held = block;
  }
}

function churn() {
  for (let i = 0; i < 480 << 10; i++) globalThis.garbage = new Array(KIB_OF_ELEMENTS);
}

function work() {
  leak();
  peak();
  churn();
  globalThis.held = undefined;
  console.log(JSON.stringify({leak: 80 * MIB, peak: 128 * MIB, churn: 480 * MIB}));
}

const mode = process.argv[2];
if (mode === 'worker') {
  new Worker(__filename, {argv: ['plain']});
} else if (mode === 'child') {
  execFileSync(process.execPath, [__filename], {stdio: 'inherit'});
} else if (mode === 'wait') {
  console.log(`ready ${process.pid}`);
  process.stdin.on('data', work);
} else {
  work();
}
