// How the page formats numbers, functions and recordings.
import type {Frame, Metric, Recording, Whole} from './api';

const MOST_FOLDERS_SHOWN = 8;

export const count = (number: number, noun: string) =>
  `${number.toLocaleString('en-US')} ${noun}${number === 1 ? '' : 's'}`;

const decimal = (number: number, digits: number) =>
  number.toLocaleString('en-US', {minimumFractionDigits: digits, maximumFractionDigits: digits});

/** Always in ms, so that the numbers of a column can be compared at a glance. */
export const milliseconds = (us: number) => `${decimal(us / 1e3, 1)} ms`;
export const duration = (us: number) => us < 1e6 ? milliseconds(us) : `${decimal(us / 1e6, 1)} s`;
export const percent = (part: number, whole: number) => `${decimal(whole ? 100 * part / whole : 0, 1)}%`;
export const megabytes = (bytes: number) => `${decimal(Math.max(bytes / 2 ** 20, 0.1), bytes < 10 * 2 ** 20 ? 1 : 0)} MB`;

function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(size), 1)) / 10), 4);
  return power === 0 ? `${size} B` : `${decimal(size / 1024 ** power, 1)} ${' KMGT'.charAt(power)}iB`;
}

export const amount = (value: number, {unit}: Metric) =>
  unit === 'nanoseconds' ? milliseconds(value / 1e3) : unit === 'bytes' ? bytes(value) : decimal(value, 0);

/** Only CPU time is called busy, because wall time includes sleep. */
export const totalWord = ({name}: Metric) => name === 'cpu' ? 'busy' : name;

const sign = (number: number) => ['−', '', '+'][Math.sign(number) + 1] ?? '';
export const change = (value: number, metric: Metric) => sign(value) + amount(Math.abs(value), metric);

export function relativeChange(before: number, after: number): string {
  if (before === after) return '0.0%';
  if (!before) return 'new';
  return after ? sign(after - before) + percent(Math.abs(after - before), before) : 'gone';
}

/** An amount with its share of the whole, or in a comparison with its change. */
export function amountsOf({metric, busy, busy_before}: Whole, after: number, before = 0): string {
  if (busy_before === undefined) return `${amount(after, metric)} (${percent(after, busy)})`;
  return `${amount(before, metric)} → ${amount(after, metric)} (${change(after - before, metric)}, ${relativeChange(before, after)})`;
}

export const nameOf = (frame: Pick<Frame, 'name'>) => frame.name || '(anonymous)';

export const lastPart = (path: string) => path.replace(/\?.*/s, '').split(/[/\\]/).at(-1) ?? '';

/** A command line or a path without its folders, which would fill a narrow card. */
export const shortTitle = (title: string) => title.replace(/^\S*\/(?=[^\s/])/, '');

/** The shortest suffix of each path that distinguishes it from the other paths with the same key. */
function distinctEnds(items: [key: string, path: string][]): string[] {
  const endOf = (path: string, parts: number) => path.split(/(?<=[/\\])/).slice(-parts).join('');
  const alike = new Map<string, Set<string>>();
  for (const [key, path] of items) alike.set(key, (alike.get(key) ?? new Set<string>()).add(path));
  return items.map(([key, path]) => {
    const paths = [...alike.get(key) ?? []];
    const mostParts = path.split(/[/\\]/, MOST_FOLDERS_SHOWN + 1).length;
    let parts = 1;
    while (parts < mostParts && paths.some(other => other !== path && endOf(other, parts) === endOf(path, parts))) parts++;
    return endOf(path, parts);
  });
}

/** Short titles for a list. Titles that would look the same keep some of their folders. */
export function shortTitles(titles: string[]): string[] {
  const programs = titles.map(title => title.split(/\s/, 1)[0] ?? '');
  const ends = distinctEnds(titles.map((title, i) => [shortTitle(title), programs[i] ?? '']));
  return titles.map((title, i) => title.replace(/^\S*/, () => ends[i] ?? ''));
}

type Placed = Omit<Frame, 'function_id'>;

const pathOf = ({url, library}: Placed) => (url || library).replace(/\?.*/s, '');
const withLine = (file: string, {line, kind}: Placed) => file && line > 0 && kind !== 'wasm' ? `${file}:${line}` : file;

export const placeOf = (frame: Placed) => withLine(lastPart(pathOf(frame)) || pathOf(frame), frame);
export const fullPlaceOf = (frame: Placed) => withLine(pathOf(frame).replace(/^file:\/\//, ''), frame);

/** Short locations for a table's functions. Locations that would look the same keep some of their folders. */
export function placesOf(frames: Placed[]): string[] {
  const ends = distinctEnds(frames.map(frame => [`${frame.name} ${lastPart(pathOf(frame))}`, pathOf(frame)]));
  return frames.map((frame, i) => withLine(ends[i] ?? '', frame));
}

/** A script has no library, so its file is shown instead. */
export const libraryOf = ({url, library}: Frame) => lastPart(library || url);

const collator = new Intl.Collator('en-US', {numeric: true});

/** Compares numbers by value, even inside names. */
export const inNaturalOrder = (texts: Iterable<string>) => [...new Set(texts)].sort((a, b) => Number(a) - Number(b) || collator.compare(a, b));

/** The literal text that a regular expression matches, if it matches only one string. */
export const textOf = (pattern: string) => /^\^.*\$$/s.test(pattern) ? pattern.slice(1, -1).replace(/\\(.)/gs, '$1') : pattern;

export const threadName = ({id, name}: {id: string, name: string}) => name || `Thread ${id.split('.')[1]}`;

/** Formats a time with enough digits to distinguish the ticks of an axis that is `length_us` long. */
export const moment = (us: number, length_us: number) =>
  length_us >= 1e6 ? `${decimal(us / 1e6, length_us >= 1e7 ? 1 : 2)} s` : `${decimal(us / 1e3, length_us >= 1e4 ? 1 : 3)} ms`;

export function timeOf({created_ms}: Recording): string {
  const time = new Date(created_ms);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, {dateStyle: today ? undefined : 'medium', timeStyle: 'medium'});
}

/** The length, the sample count and the real rate. A profile that was read from begin and end events has no samples to count. */
export const sizeOf = ({length_us, samples, rate}: Recording) =>
  samples || !length_us ? `${duration(length_us)} · ${count(samples, 'sample')}${rate ? ` at ${rate} Hz` : ''}` : duration(length_us);

export const ORIGINS: Record<string, string> = {
  cdp: 'from DevTools or a script',
  abandoned: 'left unfinished',
  snapshot: 'snapshot',
  upload: 'uploaded',
  recovered: 'found in the save folder',
};
