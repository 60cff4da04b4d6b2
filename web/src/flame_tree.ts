// Turns the server's list of bars into the tree that d3-flame-graph draws.
import type {Bar, Flame} from './api';
import {change, milliseconds, nameOf, percent, placeOf, relativeChange} from './words';

export interface FlameNode {
  name: string;
  value: number;
  children: FlameNode[];
  /** Set on the callers of the zoomed bar. d3-flame-graph draws such a node as wide as its children. */
  fade: boolean;
  caller?: FlameNode;
  /** The id to zoom to. */
  id: number;
  color: string;
  description: string;
}

const isComparison = (flame: Flame) => flame.busy_before_us !== undefined;

function hashOf(text: string): number {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619) >>> 0;
  return hash;
}

/** Functions of one file share a hue, and differ a little in lightness. */
function colorOfFunction(bar: Bar): string {
  if (bar.kind === 'label') return 'var(--bar-plain)';
  const hues: Record<string, number> = {gc: 150, kernel: 205};
  const hue = hues[bar.kind] ?? 12 + hashOf(bar.url || bar.library || bar.name) % 38;
  return `hsl(${hue} var(--bar-saturation) calc(var(--bar-lightness) + ${hashOf(bar.name) % 9}%))`;
}

function colorOfChange(before: number, after: number): string {
  const strength = Math.round(100 * Math.abs(after - before) / Math.max(before, after, 1));
  return `color-mix(in srgb, var(--bar-${after > before ? 'more' : 'less'}) ${strength}%, var(--bar-plain))`;
}

function timesOf(flame: Flame, after: number, before = 0): string {
  if (!isComparison(flame)) return `${milliseconds(after)} (${percent(after, flame.busy_us)})`;
  return `${milliseconds(before)} → ${milliseconds(after)} (${change(after - before)}, ${relativeChange(before, after)})`;
}

function nodeOf(flame: Flame, bar: Bar, place: number): FlameNode {
  const before = bar.total_before_us ?? 0;
  const color = isComparison(flame) ? colorOfChange(before, bar.total_us) : colorOfFunction(bar);
  const times = `total ${timesOf(flame, bar.total_us, before)} · self ${timesOf(flame, bar.self_us, bar.self_before_us)}`;
  return {
    name: nameOf(bar), value: bar.total_us + before, children: [], fade: place < flame.focus, id: bar.id,
    color: bar.matches ? 'var(--bar-match)' : color,
    description: [times, nameOf(bar), placeOf(bar)].filter(Boolean).join(' · '),
  };
}

/** One bar for the callees that the server left out as too narrow. Without it, their time would look like the caller's own. */
function prunedNodeOf(flame: Flame, bar: Bar, caller: FlameNode): FlameNode {
  return {
    name: '…', value: bar.pruned_us + (bar.pruned_before_us ?? 0), children: [], fade: false, caller, id: bar.id,
    color: bar.pruned_matches ? 'var(--bar-match-pruned)' : 'var(--bar-pruned)',
    description: `${timesOf(flame, bar.pruned_us, bar.pruned_before_us)} in calls too small or too deep to draw. Zoom in for them.`,
  };
}

/** Returns the node that is zoomed to. Its callers lead to the root. */
export function treeOf(flame: Flame): FlameNode | undefined {
  const nodes = flame.bars.map((bar, place) => nodeOf(flame, bar, place));
  const pairs = nodes.map((node, place) => [node, flame.bars[place] as Bar] as const);
  for (const [node, bar] of pairs) {
    node.caller = bar.caller === null ? undefined : nodes[bar.caller];
    node.caller?.children.push(node);  // The server sends the widest first.
  }
  for (const [node, bar] of pairs) {
    const pruned = prunedNodeOf(flame, bar, node);
    if (pruned.value > 0) node.children.push(pruned);
  }
  return nodes[flame.focus];
}

export function describeMatches(flame: Flame): string {
  const found = flame.matched_us > 0 || Boolean(flame.matched_before_us);
  return found ? `Matches: ${timesOf(flame, flame.matched_us, flame.matched_before_us)}` : 'No function matches.';
}

export function describeBusy({busy_us, busy_before_us}: Flame): string {
  if (busy_before_us === undefined) return `${milliseconds(busy_us)} busy`;
  return `${milliseconds(busy_before_us)} → ${milliseconds(busy_us)} busy (${relativeChange(busy_before_us, busy_us)})`;
}
