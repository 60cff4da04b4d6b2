// hot 60 : warm 30 : cold 10, for any JavaScript runtime. It rests between rounds.
// Calls are short, since V8's profiler does not see code that was optimised in mid-loop before it began.
const unit = 4000;
let sink = 0;

function hot(x) {
  for (let i = 0; i < 6 * unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

function warm(x) {
  for (let i = 0; i < 3 * unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

function cold(x) {
  for (let i = 0; i < unit; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

// One call site keeps the three from being inlined, after which V8's profiler may not see them.
export function splitRound() {
  for (let i = 0; i < 400; i++) {
    for (const step of [hot, warm, cold]) sink = step(sink);
  }
}

/** Returns the function that ends it. */
export function keepWorking() {
  let timer;
  (function work() {
    splitRound();
    timer = setTimeout(work, 15);
  })();
  return () => clearTimeout(timer);
}
