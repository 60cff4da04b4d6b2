// A runtime whose frames cannot be read is named in one warning, which says what does work.
import assert from 'node:assert/strict';
import test from 'node:test';
import {lacks} from '../support/harness.mjs';
import {recorded} from '../support/native.mjs';

const LUA = 'local sum = 0; while os.clock() < 0.3 do for i = 1, 1e5 do sum = sum + i % 7 end end';
const COMMANDS = [
  ['Perl', 'perl', '-e', 'until ((times)[0] > 0.3) { $sum += $_ % 7 for 1 .. 1e5 }'],
  ['Lua', 'lua5.4', '-e', LUA],
  ['Lua', 'luajit', '-e', LUA],
];

for (const [runtime, ...command] of COMMANDS) {
  test(`${command[0]} is said to be unreadable, with no advice to install symbols`, t => {
    if (lacks(t, command[0])) return;
    const {stderr, report} = recorded(t, '--', ...command);
    assert.match(stderr.replace(/\s+/g, ' '), new RegExp(`is in ${runtime}, whose functions stackwire cannot read`));
    assert.ok(!report.diagnostics.some(({code}) => code === 'unsymbolized_code'));
  });
}
