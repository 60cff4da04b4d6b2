// Works for 80 ms whenever turns.dart sends a byte, and sends one back. Prints each turn's times.
import net from 'node:net';

const microseconds = () => Number(process.hrtime.bigint() / 1000n);
let sink = 0;

function workUntil(end) {
  while (microseconds() < end) {
    for (let i = 0; i < 20_000; i++) sink = (sink * 31 + i) & 0xffffff;
  }
}

// The loop is apart: V8 leaves out a function that it was optimising as its profiler started.
function nodeTurn() {
  const start = microseconds();
  workUntil(start + 80_000);
  return [start, microseconds()];
}

const server = net.createServer({noDelay: true}, socket => {
  socket.on('error', () => server.close());
  socket.on('data', () => {
    const [start, end] = nodeTurn();
    socket.write('.');
    console.log(`turn ${start} ${end}`);
  });
}).listen(0, '127.0.0.1', () => console.log(`ready on ${server.address().port}`));
