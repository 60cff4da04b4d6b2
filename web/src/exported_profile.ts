// An exported file has no server, so this answers the graph's and the tables' queries in the server's format.
// tests/e2e/page/page_twins.test.mjs checks that the answers match the server's.
import {NOT_FOUND, Refusal, type Bar, type Flame, type Frame, type FunctionDetails, type Neighbour, type Query, type Report, type Timeline} from './api';
import {lastPart, nameOf} from './words';

export interface Exported {
  report: Omit<Report, 'threads'> & {format: string, samples: number, threads: {process: string, name: string}[]};
  timeline: Timeline;
  /** Whether the metric of a range or of some threads is the sum of their cells. */
  adds_up: boolean;
  /** Each thread's id, in the form that the `thread_id` filter takes. */
  threads: string[];
  functions: Frame[];
  /** Two numbers for each stack: its caller and its function. Stacks count from 1, and 0 is the root. */
  stacks: number[];
  /** Four numbers for each cell: a thread, a column of the timeline, a stack and an amount. */
  cells: number[];
}

/** The functions of a stack, outermost first, and its own cost. */
interface Path {
  stack: number;
  functions: number[];
  cost: number;
}

const ROOT: Frame = {function_id: '', name: 'all', kind: 'label', url: '', line: 0, library: ''};
const PIXELS_OF_A_WIDE_SCREEN = 2000;
const MOST_ROWS = 256;
const MOST_BARS = 1500;
const NARROW_CALLS_AT_A_TIME = 24;
/** A bar's id holds a stack that passes through it, and its depth. */
const DEPTHS = 2 ** 20;

const sumOf = (paths: Path[]) => paths.reduce((sum, {cost}) => sum + cost, 0);
const addTo = (sums: Map<number, number>, key: number, cost: number) => sums.set(key, (sums.get(key) ?? 0) + cost);

const inByteOrder = (a: string, b: string) => a < b ? -1 : Number(a > b);
const lowerCase = (text: string) => text.replace(/[A-Z]+/g, letters => letters.toLowerCase());

/** The stacks that pass through one bar. `place` is that of the bar above it. */
interface Group {
  members: Path[];
  cost: number;
  frame: Frame;
  depth: number;
  place: number;
}

const widestFirst = (a: Group, b: Group) =>
  b.cost - a.cost || inByteOrder(a.frame.name, b.frame.name) || inByteOrder(a.frame.function_id, b.frame.function_id) || a.place - b.place;

function isFoundBy(frame: Frame, search: Query[string]): boolean {
  const wanted = lowerCase(String(search ?? '').trim());
  return [nameOf(frame), lastPart(frame.url), lastPart(frame.library)].some(text => lowerCase(text).includes(wanted));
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
    rows.sort((a, b) => b.self - a.self || b.total - a.total || inByteOrder(a.name, b.name) || inByteOrder(a.url, b.url) || a.line - b.line);
    if (query.sort === 'total') rows.sort((a, b) => b.total - a.total);
    if (query.sort === 'name') rows.sort((a, b) => inByteOrder(a.name, b.name));
    if (query.reverse) rows.reverse();
    const {report} = this.data;
    return {...report, threads: [], metric: {...report.metric, total: sumOf(paths)}, functions: rows.slice(0, Number(query.top))};
  }

  details(query: Query): FunctionDetails {
    const own = this.data.functions.findIndex(({function_id}) => function_id === query.function_id);
    if (own < 0) throw new Refusal(NOT_FOUND, 'This recording does not have that function.');
    const all = this.chosenPaths(query);
    const paths = all.filter(({functions}) => functions.includes(own));
    const [callers = [], callees = []] = [-1, 1].map(step => this.neighbours(paths, own, step).slice(0, Number(query.top)));
    return {...this.frame(own), metric: this.data.report.metric, busy: sumOf(all), total: sumOf(paths),
      self: sumOf(paths.filter(({functions}) => functions.at(-1) === own)), callers, callees, lines: [], library_id: ''};
  }

  flame(query: Query): Flame {
    const paths = this.chosenPaths(query).filter(({cost}) => cost > 0);
    const isSearched = String(query.search ?? '').trim() !== '';
    const matches = new Set(this.data.functions.filter(frame => isSearched && isFoundBy(frame, query.search)));
    const functionAt = (functions: number[], depth: number) => functions.at(query.inverted ? -depth : depth - 1);
    const holdsMatch = ({functions}: Path, depth: number) => isSearched &&
      (query.inverted ? functions.slice(0, functions.length - depth + 1) : functions.slice(depth - 1)).some(each => matches.has(this.frame(each)));
    const bars: Bar[] = [];
    /** Returns the groups below the new bar. */
    const addBar = ({members, cost, frame, depth, place}: Group): Group[] => {
      const self = sumOf(members.filter(({functions}) => query.inverted ? depth === 1 : functions.length === depth));
      const id = depth && (members[0]?.stack ?? 0) * DEPTHS + depth;
      bars.push({...frame, id, caller: depth ? place : null, self, total: cost, pruned: 0, matches: matches.has(frame), pruned_matches: false});
      const below = new Map<number, Path[]>();
      for (const path of members) {
        const each = functionAt(path.functions, depth + 1);
        if (each !== undefined && !below.get(each)?.push(path)) below.set(each, [path]);
      }
      return [...below].map(([each, group]) => ({members: group, cost: sumOf(group), frame: this.frame(each), depth: depth + 1, place: bars.length - 1}));
    };

    const zoom = Number(query.zoom ?? 0);
    const zoomDepth = zoom % DEPTHS;
    const first = Number(query.first_callee ?? 0);
    let open = addBar({members: paths, cost: sumOf(paths), frame: ROOT, depth: 0, place: 0});
    for (let depth = 1; depth <= zoomDepth; depth++) {
      const wanted = this.frame(functionAt(this.functionsOf(Math.floor(zoom / DEPTHS)), depth));
      const group = open.find(({frame}) => frame === wanted);
      if (!group) throw new Refusal(NOT_FOUND, 'This flame graph has no such bar.');
      open = addBar(group);
    }
    const callees = open.length;
    const last = Math.min(first + NARROW_CALLS_AT_A_TIME - 1, callees);
    if (first > callees) throw new Refusal(NOT_FOUND, 'This flame graph has no such bar.');
    if (first > 0) {
      open = open.sort(widestFirst).slice(first - 1, last).map(group => ({...group, place: bars.length}));
      bars.push({...ROOT, name: `(calls ${first} to ${last} of ${callees})`, id: zoom, caller: bars.length - 1, self: 0,
        total: open.reduce((sum, {cost}) => sum + cost, 0), pruned: 0, matches: false, pruned_matches: false});
    }

    const focus = bars.length - 1;
    const narrowest = Math.floor((bars[focus]?.total ?? 0) / PIXELS_OF_A_WIDE_SCREEN);
    const prune = ({members, cost, depth, place}: Group) => {
      const caller = bars[place];
      if (!caller) return;
      caller.pruned += cost;
      caller.pruned_matches ||= members.some(path => holdsMatch(path, depth));
    };
    const candidates: Group[] = [];
    const offer = (groups: Group[]) => {
      for (const group of groups) {
        if (group.cost > narrowest && group.depth - zoomDepth <= MOST_ROWS) candidates.push(group);
        else prune(group);
      }
      return candidates.sort(widestFirst).shift();
    };
    let widest = offer(open);
    while (widest && bars.length - focus <= MOST_BARS) widest = offer(addBar(widest));
    if (widest) [widest, ...candidates].forEach(prune);
    return {metric: this.data.report.metric, focus, bars, busy: sumOf(paths), matched: sumOf(paths.filter(path => holdsMatch(path, 1))),
      ...first > 0 && last < callees && {next_callee: last + 1}};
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

  /** The direct callers or callees. As on the server, directly recursive calls are left out. */
  private neighbours(paths: Path[], own: number, step: number): Neighbour[] {
    const totals = new Map<number, number>();
    for (const {functions, cost} of paths) {
      for (const other of new Set(functions.map((each, place) => each === own ? functions[place + step] : undefined))) {
        if (other !== undefined && other !== own) addTo(totals, other, cost);
      }
    }
    return [...totals].map(([other, total]) => ({...this.frame(other), total})).sort((a, b) => b.total - a.total);
  }
}
