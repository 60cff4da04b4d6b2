// Saves the state of a guest that has just booted, from which later runs of scripts/test-guest start.
import assert from 'node:assert/strict';
import {disconnect, monitor, run} from './guest.mjs';

await run('systemctl is-system-running --wait');
await run('docker import /opt/base-image.tar debian:12 && docker tag debian:12 debian:12-slim && sync');
assert.equal(await monitor.call('human-monitor-command', {'command-line': 'savevm booted'}), '');
disconnect();
