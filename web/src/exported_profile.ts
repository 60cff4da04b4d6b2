// An exported file has no server, so the questions of the graph and the tables are answered here, in the server's form.
import type {Bar, Flame, Frame, Query, Report, Timeline} from './api';
import {fullNameOf, lastPart, nameOf} from './words';

export interface Exported {
  report: Omit<Report, 'threads'> & {format: string, samples: number, threads: {process: string, name: string}[]};
  timeline: Timeline;
  /** Each as `thread_id` takes it. */
  threads: string[];
  functions: Frame[];
  /** Two numbers for each: its caller and its function. Stacks count from 1, and 0 is the root. */
  stacks: number[];
  /** Four numbers for each: a thread, a column of the timeline, a stack and an amount. */
  cells: number[];
}

/** The functions of a stack, outermost first, and its own cost. */
interface Path {
  stack: number;
  functions: number[];
  cost: number;
}

const ROOT: Frame = {name: 'all', kind: 'label', url: '', line: 0, library: ''};
const PIXELS_OF_A_WIDE_SCREEN = 2000;
const MOST_ROWS = 256;
/** A bar's id holds a stack that passes through it, and its depth. */
const DEPTHS = 2 ** 20;

const sumOf = (paths: Path[]) => paths.reduce((sum, {cost}) => sum + cost, 0);
const addTo = (sums: Map<number, number>, key: number, cost: number) => sums.set(key, (sums.get(key) ?? 0) + cost);

function isFoundBy(frame: Frame, search: Query[string]): boolean {
  const wanted = String(search ?? '').trim().toLowerCase();
  return [nameOf(frame), lastPart(frame.url), lastPart(frame.library)].some(text => text.toLowerCase().includes(wanted));
}

export class ExportedProfile {
  private readonly knownPaths: number[][] = [];

  constructor(private readonly data: Exported) {}

  report(query: Query): Report {
    const paths = this.chosenPaths(query);
    const [self, total] = [new Map<number, number>(), new Map<number, number>()];
    for (const {functions, cost} of paths) {
      addTo(self, functions.at(-1) ?? 0, cost);
      for (const each of new Set(functions)) addTo(total, each, cost);
    }
    const rows = [...total].map(([each, cost]) => ({...this.frame(each), self: self.get(each) ?? 0, total: cost})).filter(row => isFoundBy(row, query.search));
    const key = query.sort === 'total' ? 'total' : 'self';
    rows.sort((a, b) => query.sort === 'name' ? a.name.localeCompare(b.name) : b[key] - a[key] || b.total - a.total);
    if (query.reverse) rows.reverse();
    const {report} = this.data;
    return {...report, threads: [], metric: {...report.metric, total: sumOf(paths)}, functions: rows.slice(0, Number(query.top)),
      ...query.callers && {callers: this.neighbours(paths, query.callers, -1), callees: this.neighbours(paths, query.callers, 1)}};
  }

  flame(query: Query): Flame {
    const paths = this.chosenPaths(query).filter(({cost}) => cost > 0);
    const isSearched = String(query.search ?? '').trim() !== '';
    const matches = this.data.functions.map(frame => isSearched && isFoundBy(frame, query.search));
    const functionAt = (functions: number[], depth: number) => functions.at(query.inverted ? -depth : depth - 1);
    const holdsMatch = ({functions}: Path, depth: number) =>
      (query.inverted ? functions.slice(0, functions.length - depth + 1) : functions.slice(depth - 1)).some(each => matches[each]);
    const bars: Bar[] = [];
    const addBar = (stack: number, depth: number, members: Path[], caller: number | null) => {
      const each = depth === 0 ? undefined : functionAt(this.functionsOf(stack), depth);
      const self = sumOf(members.filter(({functions}) => query.inverted ? depth === 1 : functions.length === depth));
      const bar = {...this.frame(each), id: depth && stack * DEPTHS + depth, caller, self, total: sumOf(members), pruned: 0,
        matches: matches[each ?? -1] ?? false, pruned_matches: false};
      return {bar, place: bars.push(bar) - 1, depth, members};
    };

    const [zoomStack, focus] = [Math.floor(Number(query.zoom) / DEPTHS), Number(query.zoom) % DEPTHS];
    let zoomed = addBar(0, 0, paths, null);
    for (let depth = 1; depth <= focus; depth++) {
      const wanted = functionAt(this.functionsOf(zoomStack), depth);
      zoomed = addBar(zoomStack, depth, zoomed.members.filter(({functions}) => functionAt(functions, depth) === wanted), zoomed.place);
    }
    const open = [zoomed];
    for (const {bar, place, depth, members} of open) {
      const groups = new Map<number | undefined, Path[]>();
      for (const path of members) {
        const each = functionAt(path.functions, depth + 1);
        if (each !== undefined && !groups.get(each)?.push(path)) groups.set(each, [path]);
      }
      for (const [group, cost] of [...groups.values()].map(each => [each, sumOf(each)] as const).sort((a, b) => b[1] - a[1])) {
        if (cost > zoomed.bar.total / PIXELS_OF_A_WIDE_SCREEN && depth - focus < MOST_ROWS) {
          open.push(addBar(group[0]?.stack ?? 0, depth + 1, group, place));
        } else {
          bar.pruned += cost;
          bar.pruned_matches ||= isSearched && group.some(path => holdsMatch(path, depth + 1));
        }
      }
    }
    return {metric: this.data.report.metric, focus, bars, busy: sumOf(paths), matched: sumOf(paths.filter(path => isSearched && holdsMatch(path, 1)))};
  }

  private frame(place?: number): Frame {
    return this.data.functions[place ?? -1] ?? ROOT;
  }

  private functionsOf(stack: number): number[] {
    const known = this.knownPaths[stack];
    if (known) return known;
    const functions = [];
    for (let at = stack; at > 0; at = this.data.stacks[2 * at - 2] ?? 0) functions.push(this.data.stacks[2 * at - 1] ?? 0);
    return this.knownPaths[stack] = functions.reverse();
  }

  private chosenPaths({thread_id = [], from_us, to_us}: Query): Path[] {
    const {cells, threads, timeline} = this.data;
    const ids = [thread_id].flat();
    const isChosen = threads.map(thread => ids.length === 0 || ids.some(id => thread === id || thread.startsWith(`${id}.`)));
    const [first, end] = [from_us || 0, to_us || Infinity].map(us => (Number(us) - timeline.from_us) / timeline.column_us) as [number, number];
    const costs = new Map<number, number>();
    for (let at = 0; at < cells.length; at += 4) {
      const [thread, column, stack, cost] = cells.slice(at, at + 4) as [number, number, number, number];
      if (isChosen[thread] && column >= first && column < end) addTo(costs, stack, cost);
    }
    return [...costs].map(([stack, cost]) => ({stack, cost, functions: this.functionsOf(stack)}));
  }

  /** The functions one step above or below. As on the server, a function's calls of itself are left out. */
  private neighbours(paths: Path[], name: Query[string], step: number): (Frame & {total: number})[] {
    const isMeant = this.data.functions.map(frame => fullNameOf(frame) === name);
    const totals = new Map<number, number>();
    for (const {functions, cost} of paths) {
      for (const other of new Set(functions.map((each, place) => isMeant[each] ? functions[place + step] : undefined))) {
        if (other !== undefined && !isMeant[other]) addTo(totals, other, cost);
      }
    }
    return [...totals].map(([other, total]) => ({...this.frame(other), total})).sort((a, b) => b.total - a.total);
  }
}
