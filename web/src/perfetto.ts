import {request, type Query, type Recording} from './api';

/** Perfetto's UI is many megabytes of script, so its first load can be slow. */
const PATIENCE_MS = 120_000;

/**
 * Perfetto drops messages until it has loaded, and from then on answers PING with PONG:
 * https://perfetto.dev/docs/visualization/deep-linking-to-perfetto-ui
 */
function whenListening(ui: Window, origin: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const deadline = Date.now() + PATIENCE_MS;
    const finish = (failure?: string) => {
      clearInterval(pings);
      removeEventListener('message', listen);
      if (failure) reject(new Error(failure));
      else resolve();
    };
    const listen = (event: MessageEvent) => {
      if (event.source === ui && event.origin === origin && event.data === 'PONG') finish();
    };
    const pings = setInterval(() => {
      if (ui.closed) finish('Perfetto’s window was closed before it had loaded.');
      else if (Date.now() < deadline) ui.postMessage('PING', '*');  // Until Perfetto loads, its window has another origin.
      else finish(`Perfetto at ${origin} does not answer. Download the Perfetto trace instead, or name another address with --perfetto-url.`);
    }, 100);
    addEventListener('message', listen);
  });
}

/**
 * Perfetto opens with its processes collapsed, unless there is only one. This asks it to expand them,
 * and an older version ignores that: https://perfetto.dev/docs/visualization/commands-automation-reference
 */
function withTracksExpanded(url: string): URL {
  const address = new URL(url);
  const commands = [{id: 'dev.perfetto.ExpandTracksByRegex', args: ['.*']}];
  address.hash ||= `!/?startupCommands=${encodeURIComponent(JSON.stringify(commands))}`;
  return address;
}

/** Must be called from a click, or the browser blocks the window. The trace passes between the two windows, and reaches no server. */
export async function openInPerfetto(url: string, recording: Recording, selection: Query): Promise<void> {
  const ui = window.open(withTracksExpanded(url));
  if (!ui) throw new Error('The browser blocked Perfetto’s window. Allow pop-ups for this page, and try again.');
  const {origin} = new URL(url);
  const download = async () => {
    const response = await request(`recordings/${recording.id}/download`, {...selection, format: 'pftrace'});
    const fileName = /filename="(.*)"/.exec(response.headers.get('Content-Disposition') ?? '')?.[1];
    return {buffer: await response.arrayBuffer(), title: recording.title, fileName};
  };
  const [trace] = await Promise.all([download(), whenListening(ui, origin)]);
  ui.postMessage({perfetto: trace}, origin, [trace.buffer]);
}
