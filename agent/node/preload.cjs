// NODE_OPTIONS names this file, so each Node.js process and worker of a command loads the addon.
'use strict';

delete require.cache[__filename];
const {bun, deno, electron} = process.versions;
try {
  if (!bun && !deno && !electron) process.dlopen({exports: {}}, process.env.STACKWIRE_NODE_AGENT);
} catch {
  // The program runs normally without the addon, for example in a worker that may not load addons.
}
