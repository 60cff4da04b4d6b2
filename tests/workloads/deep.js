// deep.js DEPTH SECONDS: works at the bottom of a recursion that is too deep for a sample's copy.
let sink = 1;

function work() {
  for (let i = 0; i < 5_000_000; i++) sink = (Math.imul(sink, 33) + i) | 0;
  return 0;
}

function descend(depth) {
  return depth === 0 ? work() : descend(depth - 1) + 1;
}

function outermost(depth, seconds) {
  for (const end = performance.now() + 1000 * seconds; performance.now() < end;) descend(depth);
}

outermost(Number(process.argv[2]), Number(process.argv[3]));
