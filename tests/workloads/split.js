// hot 60 : warm 30 : cold 10, for any JavaScript runtime. It rests between rounds.
const unit = 200_000;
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

export function splitRound() {
  for (let i = 0; i < 8; i++) sink = cold(warm(hot(sink)));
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
