// node --allow-natives-syntax tiers.js: one stack with a function in each tier of V8, and under it in
// turn an inlined call, a callback from C++, a regular expression and garbage. It runs until killed.
const intrinsic = name => new Function('f', `return %${name}(f)`);
const NUMBERS = JSON.stringify(Array.from({length: 30}, (_, i) => i));
const TEXT = 'ab'.repeat(500);
let sink = 1;

function inlined(count) {
  for (let i = 0; i < count; i++) sink = (Math.imul(sink, 33) + i) | 0;
}

function optimised(count) {
  inlined(count);
}

function revive(key, value) {
  for (let i = 0; i < 3000; i++) sink = (Math.imul(sink, 17) ^ i) | 0;
  return value;
}

function baseline() {
  optimised(500_000);
  JSON.parse(NUMBERS, revive);
  sink += /(a|b)*c/.test(TEXT);
  globalThis.gc();
}

function interpreted() {
  for (;;) baseline();
}

for (const f of [inlined, optimised]) intrinsic('PrepareFunctionForOptimization')(f);
optimised(10);
intrinsic('OptimizeFunctionOnNextCall')(optimised);
optimised(10);
for (const f of [baseline, interpreted]) intrinsic('NeverOptimizeFunction')(f);
baseline();
intrinsic('CompileBaseline')(baseline);
interpreted();
