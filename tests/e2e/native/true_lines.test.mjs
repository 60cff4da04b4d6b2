// Whether time lands on the right function, line and stack, in programs that make that hard.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {
  assertEstimate, assertNear, isOldNode, lacks, measuredAgain, report, root, scratch, serve, skip, stackwire, startTracing, succeed, sumOf, until,
} from '../support/harness.mjs';
import {isWhole, recorded, stacksOf, stacksWith} from '../support/native.mjs';
import {freePort} from '../support/runtimes.mjs';
import {recordFor} from '../support/waiting.mjs';

const SPIN = 'for (volatile long i = 0; i < 100000000; i = i + 1) {}';

function built(t, name, text, compiler = 'g++', ...flags) {
  const source = path.join(scratch(t), name);
  fs.writeFileSync(source, text);
  succeed(compiler, ['-O2', '-g', ...flags, source, '-o', `${source}.out`]);
  return {source, program: `${source}.out`};
}

test('each lambda and each coroutine is a function with its line', t => {
  const {source, program} = built(t, 'app.cpp', `#include <coroutine>
#include <thread>
struct Task { struct promise_type { Task get_return_object() { return {}; } std::suspend_never initial_suspend() { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; } void return_void() {} void unhandled_exception() {} }; };
volatile long n; Task brew() { while (n < 300000000) n = n + 1; co_return; }
int main() {
  std::thread([] { while (n < 100000000) n = n + 1; }).join();
  std::thread([] { while (n < 200000000) n = n + 1; }).join();
  brew();
}`, 'g++', '-std=c++20');
  const busiest = recorded(t, '--', program).report.functions.slice(0, 3).sort((a, b) => a.line - b.line);
  assert.deepEqual(busiest.map(row => [row.name, row.url, row.line]),
      [['brew', 5], ['main::{lambda:7}', 7], ['main::{lambda:8}', 8]].map(([name, line]) => [name, `file://${source}`, line]));
});

test('each Rust closure is a function with its line', t => {
  if (!fs.existsSync('/usr/bin/rustc')) return skip(t, 'rustc is not installed');
  const source = path.join(scratch(t), 'app.rs');
  fs.writeFileSync(source, `fn main() { let count: &dyn Fn() = 
    &|| { let mut i = 0u64; while i < 50_000_000 { i += 1 } }; count();
  let again: &dyn Fn() = &|| { let mut i = 0u64; while i < 50_000_000 { i += 2 } }; again();
}`);
  succeed('/usr/bin/rustc', ['-g', source, '-o', `${source}.out`]);
  const busiest = recorded(t, '--', `${source}.out`).report.functions.slice(0, 2).sort((a, b) => a.line - b.line);
  assert.deepEqual(busiest.map(row => row.line), [2, 3]);
  for (const {name, line} of busiest) assert.equal(name, `app::main::{closure:${line}}`);
});

test('stacks lead out of a handler on its own stack, and through a frame that is found by rbx', t => {
  const {program} = built(t, 'app.c', `#include <signal.h>
__attribute__((noinline)) void leaf(void) { ${SPIN} }
void by_rbx(void);
asm(".globl by_rbx; .type by_rbx,@function; by_rbx: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx,-16;"
    "mov %rsp,%rbx; .cfi_def_cfa_register rbx; sub $64,%rsp; call leaf; mov %rbx,%rsp; pop %rbx; ret; .cfi_endproc; .size by_rbx,.-by_rbx");
void on_signal(int number) { ${SPIN} }
__attribute__((noinline)) void signaller(void) { raise(SIGUSR1); asm(""); }
int main(void) {
  static char own_stack[12000];
  by_rbx();
  sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
  signaller();
  return 0;
}`, 'gcc');
  for (const sampler of ['perf', 'ptrace']) {
    const stacks = stacksOf(recorded(t, '--sampler', sampler, '--', program).file);
    for (const stack of stacksWith(stacks, 'leaf')) {
      assert.ok(isWhole(stack) && stack.names.join().includes('main,by_rbx,leaf'), `${sampler}: ${stack.names}`);
    }
    const handled = stacksWith(stacks, 'on_signal').sort((a, b) => b.count - a.count)[0];
    // Between the two lies the C library's code that the handler returns to.
    assert.ok(/kill|raise|^libc/.test(handled.names[handled.names.indexOf('on_signal') - 2]), `${sampler}: ${handled.names}`);
  }
});

test("stacks lead through musl's code to main and to a thread's start, also when it is stripped", t => measuredAgain(t, t => {
  if (lacks(t, 'musl-gcc')) return;
  const source = `#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
void print(int signal) { char text[64]; for (clock_t end = clock() + 500000; clock() < end;) for (int i = 0; i < 500; i++) snprintf(text, 64, "%f", i * 0.1); }
void* work(void* unused) { raise(SIGUSR1); return 0; }
int main(void) { pthread_t thread; signal(SIGUSR1, print); print(0); pthread_create(&thread, 0, work, 0); return pthread_join(thread, 0); }`;
  for (const flags of [[], ['-static', '-s', '-Os', '-fno-asynchronous-unwind-tables']]) {
    const {samples, truncated} = recorded(t, '--', built(t, 'app.c', source, 'musl-gcc', ...flags).program).report;
    assert.ok(samples > 100, `${flags}: ${samples} samples`);
    assertEstimate(truncated < samples / 50, `${flags}: ${truncated} of ${samples} are truncated`);
  }
}));

/** The entries of each profile in a trace, with the times since the previous entry and until the next one. */
function entriesOf(file) {
  const events = JSON.parse(fs.readFileSync(file)).traceEvents;
  return events.filter(({name}) => name === 'Profile').map(({id}) => {
    const chunks = events.filter(event => event.name === 'ProfileChunk' && event.id === id).map(event => event.args.data);
    const frames = new Map(chunks.flatMap(({cpuProfile}) => cpuProfile?.nodes ?? []).map(node => [node.id, node.callFrame]));
    const [samples, deltas, lines] = [data => data.cpuProfile?.samples, data => data.timeDeltas, data => data.columns && data.lines]
        .map(column => chunks.flatMap(data => column(data) ?? []));
    return samples.map((node, i) => ({...frames.get(node), line: lines[i], since: deltas[i], until: deltas[i + 1] ?? 0}));
  });
}

test('the lines that DevTools gets add up to the self time, for a thread that sleeps often', t => {
  // The end of the recording cuts up to five samples off the bars, so the run is long enough to keep that below 1%.
  const {program} = built(t, 'app.c', `#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void step(void) { for (volatile int i = 0; i < 300000; i++) {} }
int main(void) { while (clock() < CLOCKS_PER_SEC) { step(); usleep(100); } }`, 'gcc');
  const {file, report: result} = recorded(t, '--', program);
  const profiles = entriesOf(file);
  const drawn = profiles[0].filter(({functionName}) => functionName === 'step').reduce((sum, {until}) => sum + until, 0);
  // DevTools charges a line with the time since the previous entry, and only in a chunk that has columns.
  const onLine = profiles.flat().filter(({url, line}) => line === 3 && url.endsWith('/app.c')).reduce((sum, {since}) => sum + since, 0);
  assert.equal(onLine, drawn);
  assertNear(drawn, sumOf(result, 'step'), 0.01 * sumOf(result, 'step'), 'the length of the bars');
});

test('a source file that changed after the build, or that is not served, gets a warning', t => {
  const {source, program} = built(t, 'app.odd', `int main(void) { ${SPIN} }`, 'gcc', '-xc');
  assert.match(recorded(t, '--', program).report.warnings.join('\n'), /^DevTools cannot show app.odd, .* --source-root[^\n]*$/);
  fs.appendFileSync(source, '\n');
  assert.match(recorded(t, '--', program).report.warnings.join(), /wrong lines of app.odd/);
});

const BUSY_SCRIPT = 'function grind() { for (const end = Date.now() + 1300; Date.now() < end;); }\ngrind();\n';

test('a live Deno program has the lines of its TypeScript', async t => {
  if (lacks(t, 'deno')) return;
  const source = path.join(scratch(t), 'app.ts');
  fs.writeFileSync(source, `${Array.from({length: 30}, (_, i) => `type Unused${i} = number;\n`).join('')}${BUSY_SCRIPT}`);
  const port = await freePort();
  const {report: result} = recorded(t, '--cdp', port, '--', 'deno', 'run', `--inspect-wait=127.0.0.1:${port}`, source);
  const {url, line} = result.functions.find(({name}) => name === 'grind');
  assert.deepEqual([url, line], [`file://${source}`, 31]);
});

test("a live Node.js provides its script's text, and its time is not counted twice with native samples", async t => {
  if (isOldNode(t)) return;
  const source = path.join(scratch(t), 'app.js');
  fs.writeFileSync(source, BUSY_SCRIPT);
  const port = await freePort();
  await measuredAgain(t, t => {
    const {report: result} = recorded(t, '--cdp', port, '--', process.execPath, `--inspect-wait=${port}`, source);
    assertNear(sumOf(result, 'grind', 'total_us'), 1_200_000, 300_000, 'the time of grind');
    assert.deepEqual(result.metrics.map(metric => metric.name).filter(name => name !== 'wait').sort(), ['cpu', 'wall']);
  });

  const text = `${BUSY_SCRIPT}require('fs').rmSync(__filename); setInterval(grind, 50);`;
  fs.writeFileSync(source, text);
  const server = await serve(t, '--cdp', port, '--', process.execPath, `--inspect=${port}`, source);
  await server.printed(/attached/i);
  const {client, stop} = await startTracing(t, (await server.targets()).at(-1).webSocketDebuggerUrl);
  await until('the script to delete itself', () => !fs.existsSync(source));
  await recordFor(500);
  await stop();
  const scripts = [];
  client.on('Debugger.scriptParsed', script => scripts.push(script));
  await client.send('Debugger.enable');
  const {scriptId} = scripts.find(({url}) => url.endsWith('app.js'));
  assert.equal((await client.send('Debugger.getScriptSource', {scriptId})).scriptSource, text);
});

test('DevTools is told that a script was edited after its recording', async t => {
  const folder = scratch(t);
  const source = path.join(folder, 'app.py');
  const text = 'import time\nwhile time.process_time() < 0.3: pass\n';
  fs.writeFileSync(source, text);
  const server = await serve(t, '--source-root', folder, recorded(t, '--', '/usr/bin/python3', source).file);
  const {client, stop} = await startTracing(t, (await server.targets())[0].webSocketDebuggerUrl);
  await stop();
  const scripts = [];
  client.on('Debugger.scriptParsed', script => scripts.push(script));
  await client.send('Debugger.enable');
  const {scriptId} = scripts.find(({url}) => url.endsWith('app.py'));
  const served = async () => (await client.send('Debugger.getScriptSource', {scriptId})).scriptSource;
  assert.equal(await served(), text);
  fs.writeFileSync(source, `\n${text}`);
  assert.match(await served(), /^# This file has changed since the recording/);
});

test('a recording is titled by its program, and its first warning shows without a click', t => {
  const folded = path.join(scratch(t), 'stacks');
  fs.writeFileSync(folded, 'main;price 3\n');
  const eventsOf = file => JSON.parse(succeed(stackwire, ['convert', file, '-o', '-']).stdout).traceEvents;
  assert.ok(eventsOf(folded).some(({args}) => args?.data?.trackGroup === `Warning: ${report(folded).warnings[0]}`));
  const start = eventsOf(recorded(t, '--', 'sleep', 0.1).file).find(({name}) => name === 'TracingStartedInBrowser');
  assert.equal(new URL(start.args.data.frames.find(frame => frame.isOutermostMainFrame).url).host, 'sleep');
});

test('a trace of a stripped program can be symbolized later, by its build id', t => {
  const {source, program} = built(t, 'app.c', `static inline void inner(void) { ${SPIN} }\nint main(void) { inner(); }`, 'gcc');
  const stripped = path.join(scratch(t), path.basename(program));
  succeed('strip', [program, '-o', stripped]);
  const {file, report: unnamed} = recorded(t, '--', stripped);
  assert.match(unnamed.functions[0].name, /\+0x/);
  const [named] = report(file, '--symfs', path.dirname(program)).functions;
  assert.deepEqual([named.name, named.url, named.self], ['inner', `file://${source}`, unnamed.functions[0].self]);
});

test('a perf map that is written at exit names all the samples', t => {
  const {program} = built(t, 'app.c', `#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
  char* code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), name[64];
  memcpy(code, "\\x48\\xff\\xcf\\x75\\xfb\\xc3", 6);  // It counts its argument down.
  ((void (*)(long))code)(3000000000);
  sprintf(name, "/tmp/perf-%d.map", getpid());
  fprintf(fopen(name, "w"), "%lx 6 count_down\\n", (long)code);
}`, 'gcc');
  const {report: result} = recorded(t, '--', program);
  fs.rmSync(`/tmp/perf-${result.threads[0].pid}.map`);
  assert.deepEqual([result.functions[0].name, sumOf(result, '[jit]')], ['count_down', 0]);
});

test('a Node.js program that is sampled natively has the lines of its source map', t => {
  if (isOldNode(t)) return;
  const source = path.join(scratch(t), 'app.ts');
  fs.writeFileSync(source, `${Array.from({length: 30}, (_, i) => `type Unused${i} = number;\n`).join('')}${BUSY_SCRIPT}`);
  succeed(path.join(root, 'node_modules/.bin/tsc'), [source, '--sourceMap', '--noCheck'], {cwd: path.dirname(source)});
  const {url, line} = recorded(t, '--', process.execPath, source.replace(/ts$/, 'js')).report.functions.find(({name}) => name === 'grind');
  assert.deepEqual([url, line], [`file://${source}`, 31]);
});
