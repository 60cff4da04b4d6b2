// One Place, stored in the URL, decides everything that the page shows, so Back, Reload and copied links all work. Fields that
// the HTTP API also has use the API's names.
import type {Query} from './api';

const TEXTS = [
  'recording', 'target', 'before', 'metric', 'thread', 'from_us', 'to_us', 'before_from_us', 'before_to_us',
  'timeline_from_us', 'timeline_to_us', 'focus', 'focus_library', 'search', 'inverted', 'zoom', 'first_callee', 'sort', 'reverse', 'tab',
  'function_id', 'own',
] as const;
const LISTS = ['thread_id', 'label', 'hide', 'hide_library', 'focus_id', 'hide_id', 'own_path'] as const;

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

/** With `replaces`, the change adds no entry to the browser's history, as for each further letter of a search. */
export function goTo(place: Partial<Place>, replaces = false): void {
  if (linkTo(place) === linkTo(currentPlace())) return;
  history[replaces ? 'replaceState' : 'pushState'](null, '', linkTo(place));
  dispatchEvent(new Event('hashchange'));
}

export const update = (changes: Partial<Place>, replaces = false) => goTo({...currentPlace(), ...changes}, replaces);

export const onPlaceChange = (listener: () => void) => addEventListener('hashchange', listener);

const MOST_LETTERS_OF_A_LABEL = 200;

/** The URL stores a function or a library as its id followed by a label, which is shown even if the id matches nothing. */
export const labelled = (id: string, label: string) => `${id} ${label.slice(0, MOST_LETTERS_OF_A_LABEL)}`;
export const idIn = (field: string) => field.split(' ', 1)[0] ?? '';
export const labelIn = (field: string) => field.slice(field.indexOf(' ') + 1);

const pick = (place: Place, ...names: (keyof Place)[]): Query => Object.fromEntries(names.map(name => [name, place[name]]));

const focusing = (place: Place) => ({...pick(place, 'metric', 'label', 'focus', 'focus_library'), focus_id: place.focus_id.map(idIn)});
const hiding = (place: Place) => ({...pick(place, 'hide', 'hide_library', 'own', 'own_path'), hide_id: place.hide_id.map(idIn)});

/**
 * The filters that apply to the timeline. The range and the threads do not, because they are selected in it. Hiding only changes
 * what a focus matches.
 */
export const sampleFilter = (place: Place): Query =>
  ({...focusing(place), ...(place.focus || place.focus_library || place.focus_id.length > 0) && hiding(place)});

export const selection = (place: Place) => ({...focusing(place), ...hiding(place), ...pick(place, 'thread', 'thread_id', 'from_us', 'to_us')});

export const baseline = (place: Place) => pick(place, 'before', 'before_from_us', 'before_to_us');

export const isNarrowed = (place: Place) => Object.values({...selection(place), metric: ''}).some(value => value.length > 0);

export const NO_RANGE = {from_us: '', to_us: ''};
export const NO_ZOOM = {zoom: '', first_callee: ''};
export const NO_BASELINE = {before: '', before_from_us: '', before_to_us: '', sort: '', reverse: ''};
