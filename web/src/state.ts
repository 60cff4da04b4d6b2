// All that the page shows is decided by one Place, which lives in the address. So Back, Reload and a copied link all work.
// A field that the HTTP API also has is spelled as it is there.
import type {Query} from './api';

const TEXTS = [
  'recording', 'target', 'before', 'metric', 'thread', 'from_us', 'to_us', 'before_from_us', 'before_to_us',
  'timeline_from_us', 'timeline_to_us', 'focus', 'focus_library', 'search', 'inverted', 'zoom', 'sort', 'reverse', 'tab', 'function',
] as const;
const LISTS = ['thread_id', 'label', 'hide', 'hide_library'] as const;

/** `target` stands in place of `recording` while that target is being recorded. An empty field is not set. */
export type Place = Record<typeof TEXTS[number], string> & Record<typeof LISTS[number], string[]>;

export function currentPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([
    ...TEXTS.map(name => [name, fields.get(name) ?? '']), ...LISTS.map(name => [name, fields.getAll(name)]),
  ]) as Place;
}

export function linkTo(place: Partial<Place>): string {
  const pairs = Object.entries(place).flatMap(([name, values]) => [values].flat().filter(Boolean).map(value => [name, value]));
  return `#${new URLSearchParams(pairs).toString()}`;
}

/** A step that `replaces` the last one is none for Back, like each further letter of a search. */
export function goTo(place: Partial<Place>, replaces = false): void {
  if (linkTo(place) === linkTo(currentPlace())) return;
  history[replaces ? 'replaceState' : 'pushState'](null, '', linkTo(place));
  dispatchEvent(new Event('hashchange'));
}

export const update = (changes: Partial<Place>, replaces = false) => goTo({...currentPlace(), ...changes}, replaces);

export const onPlaceChange = (listener: () => void) => addEventListener('hashchange', listener);

const pick = (place: Place, ...names: (keyof Place)[]): Query => Object.fromEntries(names.map(name => [name, place[name]]));

/** What narrows the timeline. The range and the threads are chosen in it, so they do not. */
export const sampleFilter = (place: Place) => pick(place, 'metric', 'label', 'focus', 'focus_library');

export const selection = (place: Place) =>
  ({...sampleFilter(place), ...pick(place, 'thread', 'thread_id', 'from_us', 'to_us', 'hide', 'hide_library')});

export const baseline = (place: Place) => pick(place, 'before', 'before_from_us', 'before_to_us');

export const isNarrowed = (place: Place) => Object.values({...selection(place), metric: ''}).some(value => value.length > 0);

export const NO_RANGE = {from_us: '', to_us: ''};
export const NO_BASELINE = {before: '', before_from_us: '', before_to_us: '', zoom: '', sort: '', reverse: ''};
