// layers.js SECONDS: JavaScript, C, and JavaScript called from C++. It prints the CPU time of each.
import zlib from 'node:zlib';

const TEXT = Buffer.from(Array.from({length: 60_000}, (_, i) => i * i % 241));
const NUMBERS = JSON.stringify(Array.from({length: 300}, (_, i) => i));
let sink = 1;

function in_script() {
  for (let i = 0; i < 200_000; i++) sink = (Math.imul(sink, 33) + i) | 0;  // The busy line.
}

function in_native() {
  zlib.deflateSync(TEXT, {level: 9});
}

function weigh(key, value) {
  for (let i = 0; i < 300; i++) sink = (Math.imul(sink, 17) ^ i) | 0;
  return value;
}

function in_callback() {
  JSON.parse(NUMBERS, weigh);
}

const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;

function run(seconds) {
  const used = new Map([[in_script, 0], [in_native, 0], [in_callback, 0]]);
  for (const end = cpuSeconds() + seconds; cpuSeconds() < end;) {
    const scale = 0.5 + Math.random(); // Rounds of one length would fall in step with the sampler.
    for (const [part, slice] of [[in_script, 13], [in_native, 7], [in_callback, 4]]) {
      const start = cpuSeconds();
      for (const until = performance.now() + scale * slice; performance.now() < until;) part();
      used.set(part, used.get(part) + cpuSeconds() - start);
    }
  }
  for (const [part, spent] of used) console.log('part', part.name, spent);
}

console.log('ready');
// From a callback of the event loop, whose frames are too large for a small copy of the stack.
zlib.deflate(TEXT, () => run(Number(process.argv[2])));
