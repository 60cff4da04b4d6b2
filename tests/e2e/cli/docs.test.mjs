// Runs the commands of the README and the guides, taken from their `sh` and `console` blocks, in a
// copy of examples/guides. Each line of quoted output must be in the real output, apart from numbers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import {assertEstimate, exec, lacks, measuredAgain, root, scratch, stackwire, start, succeed, until} from '../support/harness.mjs';

const PAGES = ['README.md', ...fs.readdirSync(path.join(root, 'docs/guides')).map(name => `docs/guides/${name}`)];

/** These commands change the machine or reach processes that the test has not started, so they need a guest. */
const NEEDS_GUEST = /^(sudo|systemctl|docker|ssh) | --(all|cgroup|name|host)\b/;

/** The commands of a page, each with the output that the page quotes and the exit status that it shows. */
function commandsOf(page) {
  const commands = [];
  const text = fs.readFileSync(path.join(root, page), 'utf8').replaceAll('\\\n', '');
  for (const [, kind, block] of text.matchAll(/^```(sh|console)\n(.*?)^```/gms)) {
    for (const entry of kind === 'sh' ? block.trim().split('\n') : block.split(/^\$ /m).slice(1)) {
      const [line, ...output] = entry.split('\n').filter(part => !['', '...'].includes(part.trim()));
      if (line === 'echo $?') commands.at(-1).status = Number(output[0]);
      else if (line) commands.push({line: line.replace(/\s+# .*/, ''), output, status: 0});
    }
  }
  return commands;
}

/** Removes from a line what varies between runs: figures with their units, ids, alignment, and the effect of load. */
const shapeOf = line => line
    .replace(/\b[0-9a-f]{32}\b/g, 'ID')
    .replace(/ ±\d+%/g, '')
    .replace(/[~+-]?\d[\d.,]*(%| ?(ms|s|[KMG]iB)\b)?/g, 'N')
    .replace(/^The program (computed|waited|was kept from running)/, 'The program')
    .replace(/\s+/g, ' ')
    .replace(/N( N\b)+/g, 'N')  // A cell without cost is empty.
    .trim();

/** The lines that the page quotes for a command, and that it has not printed. */
function missingLines({output}, printed) {
  const shapes = printed.split('\n').map(shapeOf);
  return output.filter(quoted => !shapes.includes(shapeOf(quoted)));
}

function assertOptionsExist(line) {
  const [, command, rest] = /\bstackwire ([a-z]+)((?: .*)?)$/.exec(line.split(' -- ')[0]) ?? [];
  if (!command) return;
  const help = succeed(stackwire, [command, '--help']).stdout;
  for (const option of rest.match(/--[\w-]+/g) ?? []) assert.match(help, new RegExp(`${option}(?![\\w-])`), line);
}

/** A folder with the example programs, and stand-ins for the reader's own builds and browser. */
function readersFolder(t) {
  const cwd = scratch(t);
  fs.cpSync(path.join(root, 'examples/guides'), cwd, {recursive: true});
  const script = (name, body) => fs.writeFileSync(path.join(cwd, name), `#!/bin/sh\n${body}\n`, {mode: 0o755});
  script('old', 'exec python3 prices.py');
  script('new', 'exec python3 prices.py --refresh');
  script('xdg-open', 'exit 0');
  // The system's Python comes first, because a version manager's shim would add processes to each report.
  const PATH = [cwd, path.dirname(stackwire), '/usr/bin', process.env.PATH].join(path.delimiter);
  return {cwd, env: {...process.env, PATH}};
}

for (const page of PAGES) {
  test(`the commands of ${page} work, and print what it quotes`, t => measuredAgain(t, async t => {
    if (lacks(t, 'python3', 'curl', 'go')) return;
    const options = readersFolder(t);
    const commands = commandsOf(page);
    assert.ok(commands.some(({output}) => output.length > 0), 'the page quotes no output');
    const background = [];
    const inBackground = (program, ...args) => background[background.push(start(t, program, args, options)) - 1];
    let port;

    for (const [index, command] of commands.entries()) {
      const line = command.line
          .replace('--pid 1234', () => `--pid ${inBackground('stackwire-demo').pid}`)
          .replace('localhost:9222', () => `localhost:${port ?? assert.fail(`no server is running for: ${command.line}`)}`)
          // The remaining changes only make the commands finish sooner.
          .replace(/^stackwire compare/, command.output.length > 0 ? '$&' : '$& --top 0')
          .replace(/--duration \w+/, '--duration 300ms')
          .replace(/seconds=\d+/, 'seconds=1')
          .replace(/^stackwire top/, '$& --duration 500ms --refresh 250ms');
      if (line.startsWith('scripts/')) {
        fs.accessSync(path.join(root, line), fs.constants.X_OK);
      } else if (NEEDS_GUEST.test(line)) {
        assertOptionsExist(line);
      } else if (/^stackwire (serve|open)/.test(line)) {
        const server = inBackground('sh', '-c', line.replace(/^stackwire \w+/, 'exec $& --port 0'));
        [, port] = await server.printed(/127\.0\.0\.1:(\d+)\//);
        await until(() => `${line} prints ${missingLines(command, server.err)} in:\n${server.err}`,
            () => missingLines(command, server.err).length === 0);
      } else {
        const {status, stdout, stderr} = exec('sh', ['-c', line], options);
        assert.equal(status, command.status, `${line}\n${stdout}${stderr}`);
        // Which rows a report has depends on the samples, so a missing line counts as an estimate that is out of bounds.
        const missing = missingLines(command, `${stdout}\n${stderr}`);
        assertEstimate(missing.length === 0, `${line} did not print\n${missing.join('\n')}\nin:\n${stdout}${stderr}`);
      }
      const isServerNeeded = commands.slice(index + 1).some(later => later.line.includes('localhost:9222'));
      if (!isServerNeeded) await Promise.all(background.splice(0).map(running => running.stop()));
    }
  }));
}
