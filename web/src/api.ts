// The server's HTTP API, as docs/reference/http-api.md describes it.

export interface Server {
  version: string;
  formats: string[];
  rate: number;
  has_fixed_rate: boolean;
  max_rate: number;
  keep_us: number;
  perfetto_url: string;
  save_dir: string;
  max_memory_bytes: number;
  max_recordings: number;
  max_upload_bytes: number;
}

export interface Target {
  id: string;
  title: string;
  url: string;
  runtime: string;
  state: string;
  recording: {elapsed_us: number, samples: number, rate: number} | null;
  /** Whether a recording has been stopped, and is not listed yet. */
  stopping: boolean;
  /** The id of the recording that the last Stop produced, or empty. */
  last_kept: string;
  devtools_url: string;
}

export interface Diagnostic {
  code: string;
  severity: 'note' | 'warning';
  text: string;
}

export interface Recording {
  id: string;
  title: string;
  origin: string;
  format: string;
  created_ms: number;
  length_us: number;
  samples: number;
  /** The samples per second of CPU time, or 0. */
  rate: number;
  losses: Record<string, number>;
  diagnostics: Diagnostic[];
  /** Its name in the save folder, or empty. */
  file: string;
}

export interface Listing {
  recordings: Recording[];
  memory_bytes: number;
  next_to_go: string | null;
}

export interface Frame {
  function_id: string;
  name: string;
  kind: string;
  url: string;
  line: number;
  library: string;
}

export type Unit = 'nanoseconds' | 'bytes' | 'count';

export interface Metric {
  name: string;
  unit: Unit;
}

/** Every amount of a report, a diff or a flame graph is in the unit of its `metric`. */
export interface Report {
  metric: Metric & {total: number};
  threads: {running_us?: number, blocked_us?: number}[];
  functions: (Frame & {self: number, total: number})[];
  /** With `group_by=line`. A `line` is 0 where it is not known. */
  groups?: {line: number, function: Frame, self: number, total: number}[];
  waits?: Wait[];
  diagnostics: Diagnostic[];
  losses: Record<string, number>;
}

export interface TimeRange {
  from_us: number;
  to_us: number;
}

export interface Wait {
  /** A row has exactly one of the two fields below. */
  thread?: string;
  task?: string;
  waiters: number;
  function: string;
  url: string;
  line: number;
  cause: string;
  object?: string;
  idle: boolean;
  count: number;
  wait_us: number;
  estimated_us: number;
  /** `thread_id` is the thread that ended the wait. */
  longest: TimeRange & {thread_id?: string};
  ended_by?: {thread?: string, task?: string, function?: string};
}

export type WaitChange = Pick<Wait, 'function' | 'url' | 'cause' | 'idle' | 'count' | 'wait_us'> & {count_before: number, wait_before_us: number};

/** A process or a thread. Its columns have heights from 0 to 100. */
export interface Strip {
  id: string;
  name: string;
  total: number;
  waiting_us: number;
  running: number[];
  waiting: number[];
}

export interface Timeline extends TimeRange {
  metric: Metric;
  timed: boolean;
  column_us: number;
  process_count: number;
  thread_count: number;
  processes: (Strip & {thread_count: number, threads: Strip[]})[];
  tracks: {name: string, markers: (TimeRange & {name: string})[]}[];
  /** A counter with a `metric` is a sum of sampled allocations, which that metric breaks down. */
  counters: (Metric & {id: string, peak: number, heights: number[], metric?: string})[];
}

export interface Choices {
  default_metric: string;
  metrics: Metric[];
  threads: {id: string, process: string, name: string}[];
  labels: {key: string, values: string[], metrics: string[]}[];
}

export interface Diff {
  metric: Metric;
  functions: (Frame & Record<`${'self' | 'total'}_${'before' | 'after'}`, number>)[];
}

type Amounts<Name extends string> = Record<Name, number> & Partial<Record<`${Name}_before`, number>>;

export type Bar = Frame & Amounts<'self' | 'total' | 'pruned'> &
    {id: number, caller: number | null, matches: boolean, pruned_matches: boolean};

/** The total that a response's amounts are shares of. A comparison also has `busy_before`. */
export type Whole = Amounts<'busy'> & {metric: Metric};

export type Flame = Whole & Amounts<'matched'> & {metric_before?: string, focus: number, next_callee?: number, bars: Bar[]};

export type Neighbour = Frame & Amounts<'total'>;

export type FunctionDetails = Frame & Whole & Amounts<'self' | 'total'> &
    {library_id: string, callers: Neighbour[], callees: Neighbour[], lines: {url: string, line: number, self: number, total: number}[]};

export type Query = Record<string, string | number | string[] | undefined>;

export interface Answers {
  report: Report;
  diff: Diff;
  flame: Flame;
  function: FunctionDetails;
  wait_changes: {waits: WaitChange[]};
  timeline: Timeline;
  choices: Choices;
  source: {text: string, changed: boolean};
}

/** The queries that the views make about one recording. The server or an exported file answers them. */
export interface Subject {
  ask<View extends keyof Answers>(view: View, query: Query, signal?: AbortSignal): Promise<Answers[View]>;
  /** An exported file has one metric, and can neither compare, focus nor hide. */
  isExported: boolean;
  /** Whether a range and threads can be selected. An exported file can only sum costs, which is wrong for some memory metrics. */
  canNarrow: boolean;
  /** Whether it is still being recorded. */
  grows: boolean;
}

export class Unreachable extends Error {
  constructor() {
    super('The server does not answer. Check that stackwire is still running.');
  }
}

export const NOT_FOUND = 404;
export const NOT_RECORDING = 409;

export class Refusal extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

export const isRefusal = (error: unknown, status: number) => error instanceof Refusal && error.status === status;

/** The API lies below the page's own path, which holds the token if there is one. */
export function apiUrl(path: string, query: Query = {}): string {
  const url = new URL(`${location.pathname.replace(/\/$/, '')}/api/${path}`, location.origin);
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? ''].flat()) {
      if (each !== '') url.searchParams.append(name, String(each));
    }
  }
  return url.href;
}

/** Rejects with the server's own message. */
export async function request(path: string, query?: Query, init?: RequestInit): Promise<Response> {
  const response = await fetch(apiUrl(path, query), init).catch((error: unknown) => {
    throw init?.signal?.aborted ? error : new Unreachable();
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({})) as {error?: string};
  throw new Refusal(response.status, refusal.error ?? `The server answered with status ${response.status}.`);
}

export async function get<T>(path: string, query?: Query, signal?: AbortSignal): Promise<T> {
  return await (await request(path, query, {signal})).json() as T;
}

export async function post<T>(path: string, query?: Query, body?: Blob): Promise<T> {
  return await (await request(path, query, {method: 'POST', body})).json() as T;
}

/** `path` is that of a recording, or of a target that is being recorded. */
export const served = (path: string): Subject =>
  ({ask: (view, query, signal) => get(`${path}/${view}`, query, signal), isExported: false, canNarrow: true, grows: path.startsWith('targets/')});
