// Turns the server's list of bars into the tree that d3-flame-graph draws.
import type {Bar, Flame} from './api';
import {amount, change, nameOf, percent, placeOf, relativeChange, totalWord} from './words';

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

const isComparison = (flame: Flame) => flame.busy_before !== undefined;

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

function amountsOf(flame: Flame, after: number, before = 0): string {
  const {metric} = flame;
  if (!isComparison(flame)) return `${amount(after, metric)} (${percent(after, flame.busy)})`;
  return `${amount(before, metric)} → ${amount(after, metric)} (${change(after - before, metric)}, ${relativeChange(before, after)})`;
}

function nodeOf(flame: Flame, bar: Bar, place: number): FlameNode {
  const before = bar.total_before ?? 0;
  const color = isComparison(flame) ? colorOfChange(before, bar.total) : colorOfFunction(bar);
  const amounts = `total ${amountsOf(flame, bar.total, before)} · self ${amountsOf(flame, bar.self, bar.self_before)}`;
  return {
    name: nameOf(bar), value: bar.total + before, children: [], fade: place < flame.focus, id: bar.id,
    color: bar.matches ? 'var(--bar-match)' : color,
    description: [amounts, nameOf(bar), placeOf(bar)].filter(Boolean).join(' · '),
  };
}

/** One bar for the callees that the server left out as too narrow. Without it, their cost would look like the caller's own. */
function prunedNodeOf(flame: Flame, bar: Bar, caller: FlameNode): FlameNode {
  return {
    name: '…', value: bar.pruned + (bar.pruned_before ?? 0), children: [], fade: false, caller, id: bar.id,
    color: bar.pruned_matches ? 'var(--bar-match-pruned)' : 'var(--bar-pruned)',
    description: `${amountsOf(flame, bar.pruned, bar.pruned_before)} in calls too small or too deep to draw. Zoom in for them.`,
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
  const found = flame.matched > 0 || Boolean(flame.matched_before);
  return found ? `Matches: ${amountsOf(flame, flame.matched, flame.matched_before)}` : 'No function matches.';
}

export function describeTotal({busy, busy_before, metric}: Flame): string {
  const after = `${amount(busy, metric)} ${totalWord(metric)}`;
  return busy_before === undefined ? after : `${amount(busy_before, metric)} → ${after} (${relativeChange(busy_before, busy)})`;
}
