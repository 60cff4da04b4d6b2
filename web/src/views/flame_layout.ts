// Turns the server's list of bars into boxes, each with its place, its colour and its description.
import type {Bar, Flame} from '../api';
import {amount, amountsOf, nameOf, placeOf, relativeChange, totalWord} from '../words';

export interface Box {
  /** The box's bar or, for a box of pruned calls, the bar of their caller. */
  bar: Bar;
  isPruned?: boolean;
  label: string;
  depth: number;
  /** The position and the width are fractions of the graph's width. */
  left: number;
  width: number;
  above?: Box;
  below: Box[];
  /** The names of two `--bar-` colours. The tint is drawn over the base colour with this opacity. */
  color: string;
  tint?: [color: string, opacity: number];
  matches: boolean;
  describe(): string;
}

const isComparison = (flame: Flame) => flame.busy_before !== undefined;

const COLORS_OF_KINDS: Record<string, string> = {script: 'script', wasm: 'script', kernel: 'kernel', gc: 'gc', label: 'plain'};
export const colorOfKind = (kind: string) => COLORS_OF_KINDS[kind] ?? 'native';

/** Neighbours of one kind differ a little, and a function always has the same shade. */
function shadeOf(name: string): number {
  let hash = 7;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619) >>> 0;
  return hash % 9 / 32;
}

function colorsOf(flame: Flame, {name, kind, total, total_before = 0, matches}: Bar): Pick<Box, 'color' | 'tint'> {
  if (matches) return {color: 'match'};
  if (!isComparison(flame)) return {color: colorOfKind(kind), tint: ['pruned', shadeOf(name)]};
  return {color: 'plain', tint: [total > total_before ? 'more' : 'less', Math.abs(total - total_before) / Math.max(total, total_before, 1)]};
}

function describeBar(flame: Flame, bar: Bar): string {
  const amounts = `total ${amountsOf(flame, bar.total, bar.total_before)} · self ${amountsOf(flame, bar.self, bar.self_before)}`;
  return [amounts, nameOf(bar), placeOf(bar)].filter(Boolean).join(' · ');
}

/** The first boxes are those of `flame.bars`, in their order. The focus and the bars above it fill the width. */
export function layOut(flame: Flame): Box[] {
  const widthOf = (bar?: Bar) => (bar?.total ?? 0) + (bar?.total_before ?? 0);
  const whole = widthOf(flame.bars[flame.focus]) || 1;
  const boxes: Box[] = [];
  const add = (above: Box | undefined, box: Omit<Box, 'depth' | 'left' | 'below'>) => {
    const neighbour = above?.below.at(-1);
    const left = neighbour ? neighbour.left + neighbour.width : above?.left ?? 0;
    const placed = {...box, above, below: [], left, depth: above ? above.depth + 1 : 0};
    above?.below.push(placed);
    boxes.push(placed);
  };
  flame.bars.forEach((bar, place) => add(boxes[bar.caller ?? -1], {
    bar, label: nameOf(bar), width: place <= flame.focus ? 1 : widthOf(bar) / whole, matches: bar.matches, ...colorsOf(flame, bar),
    describe: () => describeBar(flame, bar),
  }));
  // Without a box for the calls that the server left out as too narrow, their cost would look like the caller's own.
  for (const above of [...boxes]) {
    const {bar} = above;
    const width = (bar.pruned + (bar.pruned_before ?? 0)) / whole;
    if (width === 0) continue;
    add(above, {bar, isPruned: true, label: '…', width, matches: bar.pruned_matches, color: bar.pruned_matches ? 'match-pruned' : 'pruned',
      describe: () => `${amountsOf(flame, bar.pruned, bar.pruned_before)} in calls too small or too deep to draw. Click to zoom in on them.`});
  }
  return boxes;
}

export function describeMatches(flame: Flame): string {
  const found = flame.matched > 0 || Boolean(flame.matched_before);
  return found ? `Matches: ${amountsOf(flame, flame.matched, flame.matched_before)}` : 'No function matches.';
}

export function describeTotal({busy, busy_before, metric, metric_before = metric.name}: Flame): string {
  const after = `${amount(busy, metric)} ${totalWord(metric)}`;
  if (busy_before === undefined) return after;
  return `${amount(busy_before, metric)}${metric_before === metric.name ? '' : ` ${metric_before}`} → ${after} (${relativeChange(busy_before, busy)})`;
}

export const describeMismatch = ({metric, metric_before = metric.name}: Flame) =>
  metric_before === metric.name ? '' : `This compares two different metrics: ${metric_before} before, ${metric.name} after.`;
