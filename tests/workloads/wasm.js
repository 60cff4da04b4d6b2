// wasm.js SECONDS: calls a WebAssembly module, assembled here, in which `outer` spends three quarters
// of its time in `heavy` and the rest in a function that has no name.
const sized = bytes => [bytes.length, ...bytes];
const list = items => [items.length, ...items.flat()];
const text = name => sized([...Buffer.from(name)]);
const section = (id, bytes) => [id, ...sized(bytes)];

const [I32, END, GET, TEE, CONST, SUB, MUL, CALL, LOOP, BRANCH_IF] = [0x7f, 0x0b, 0x20, 0x22, 0x41, 0x6b, 0x6c, 0x10, 0x03, 0x0d];
const countDown = [LOOP, 0x40, GET, 0, CONST, 1, SUB, TEE, 0, BRANCH_IF, 0, END];
const body = code => sized([0, ...code, END]);

const bytes = new Uint8Array([0, ...Buffer.from('asm'), 1, 0, 0, 0,
  ...section(1, list([[0x60, 1, I32, 0]])),
  ...section(3, list([0, 0, 0])),
  ...section(7, list([[...text('outer'), 0, 0]])),
  ...section(10, list([body([GET, 0, CONST, 3, MUL, CALL, 1, GET, 0, CALL, 2]), body(countDown), body(countDown)])),
  ...section(0, [...text('name'), ...section(1, list([[1, ...text('heavy')]]))])]);
const {outer} = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;

function call_wasm(seconds) {
  for (const end = performance.now() + 1000 * seconds; performance.now() < end;) outer(3_000_000);
}

call_wasm(Number(process.argv[2]));
