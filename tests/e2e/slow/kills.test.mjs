// A program stays correct through 300 deaths of stackwire for each sampler. It takes about three minutes.
import path from 'node:path';
import test from 'node:test';
import {assertSurvivesKills, kStoppedPrograms} from '../support/kills.mjs';

for (const [sampler, command] of kStoppedPrograms) {
  test(`${sampler}: ${path.basename(command[0])} keeps its streams through 300 kills`, t => assertSurvivesKills(t, sampler, command, 300));
}
