// How the page formats numbers, functions and recordings.
import type {Diagnostic, Frame, Metric, Recording} from './api';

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

/** Only CPU time is called busy: wall time has sleep in it. */
export const totalWord = ({name}: Metric) => name === 'cpu' ? 'busy' : name;

const sign = (number: number) => ['−', '', '+'][Math.sign(number) + 1] ?? '';
export const change = (value: number, metric: Metric) => sign(value) + amount(Math.abs(value), metric);

export function relativeChange(before: number, after: number): string {
  if (before === after) return '0.0%';
  if (!before) return 'new';
  return after ? sign(after - before) + percent(Math.abs(after - before), before) : 'gone';
}

export const nameOf = (frame: Frame) => frame.name || '(anonymous)';

export const lastPart = (path: string) => path.replace(/\?.*/s, '').split(/[/\\]/).at(-1) ?? '';

/** A command line or a path without its folders, which would fill a narrow card. */
export const shortTitle = (title: string) => title.replace(/^\S*\/(?=[^\s/])/, '');

/** As the server spells it, which finds a function by its name and its place. */
export function placeOf({url, line, library, kind}: Frame): string {
  const path = url || library;
  return (lastPart(path) || path) + (path && line > 0 && kind !== 'wasm' ? `:${line}` : '');
}

export const fullNameOf = (frame: Frame) => placeOf(frame) ? `${nameOf(frame)}  ${placeOf(frame)}` : nameOf(frame);

/** A script's file stands in for the library that it lacks. */
export const libraryOf = ({url, library}: Frame) => lastPart(library || url);

/** In at most this many letters. Template arguments and outer scopes go first, since the last part tells neighbours apart. */
export function shortened(name: string, letters: number): string {
  // A stand-in such as libc.so.6+0x1f00 has no scopes, and no bar has room for a very long name.
  if (name.includes('+0x') || name.length > 2000) return name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
  let short = name;
  for (let before = ''; short.length > letters && short !== before;) short = (before = short).replace(/(?<=\w)<[^<>]*>/g, '');
  while (short.length > letters && /.(::|\.)[^{]/.test(short)) short = short.replace(/^.+?(::|\.)(?=[^{])/s, '');
  return short.length > letters ? `${short.slice(0, letters - 1)}…` : short;
}

/** A regular expression for just this text, and the way back. */
export const exactly = (text: string) => `^${text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`;
export const textOf = (pattern: string) => /^\^.*\$$/s.test(pattern) ? pattern.slice(1, -1).replace(/\\(.)/gs, '$1') : pattern;

export const threadName = ({id, name}: {id: string, name: string}) => name || `Thread ${id.split('.')[1]}`;

/** With as many digits as tell apart the ticks of an axis that is `length_us` long. */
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

/** The diagnostics, and after them one for each cause of loss. */
export const noticesOf = ({diagnostics, losses}: Pick<Recording, 'diagnostics' | 'losses'>): Diagnostic[] => [
  ...diagnostics,
  ...Object.entries(losses).map(([cause, lost]): Diagnostic =>
    ({code: 'data_lost', severity: 'warning', text: `Data was lost: ${cause.replaceAll('_', ' ')} (${lost.toLocaleString('en-US')}).`})),
];

export const ORIGINS: Record<string, string> = {
  cdp: 'from DevTools or a script',
  abandoned: 'left unfinished',
  snapshot: 'snapshot',
  upload: 'uploaded',
  recovered: 'found in the save folder',
};
