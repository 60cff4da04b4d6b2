import type {Choices, Subject} from '../api';
import {box, button, element, refill, type Child} from '../dom';
import {currentPlace, labelIn, linkTo, NO_RANGE, NO_ZOOM, selection, update, type Place} from '../state';
import {inNaturalOrder, textOf, threadName} from '../words';

const TYPING_PAUSE_MS = 40;
const LABEL_TITLES = new Map([['vm_tag', 'VM tag'], ['user_tag', 'User tag']]);

type Entry = [value: string, label: string];

/** Adds the URL's value if the entries lack it, so that a menu always names what is shown. */
function menu(name: string, entries: Entry[], value: string, choose: (value: string) => void): HTMLElement {
  const all = entries.some(([each]) => each === value) ? entries : [...entries, [value, value] as Entry];
  const made = element('select', {id: `menu-${name}`, ariaLabel: name, onchange: () => choose(made.value)},
      ...all.map(([each, label]) => new Option(label, each, false, each === value)));
  return made;
}

function metricMenu([own, ...others]: [Choices, ...Choices[]], {metric}: Place): Child {
  const shared = own.metrics.filter(({name}) => others.every(({metrics}) => metrics.some(other => other.name === name)));
  const entries = shared.map(({name, unit}): Entry => [name, `${name} (${unit === 'nanoseconds' ? 'time' : unit})`]);
  return (shared.length > 1 || metric !== '') && menu('Metric', entries, metric || own.default_metric, chosen => update({metric: chosen}));
}

/** Ids differ from run to run, so two recordings are filtered by the names of their threads. */
function threadMenu(all: Choices[], {thread, thread_id}: Place): Child {
  const threads = all.flatMap(choices => choices.threads);
  if (all.length > 1 || thread) {
    const names = inNaturalOrder(threads.map(({name}) => name || '(unnamed)'));
    return menu('Thread', [['', 'All threads'], ...names.map((name): Entry => [name, name])], thread, chosen => update({thread: chosen, thread_id: []}));
  }
  const several = new Set(threads.map(({process}) => process)).size > 1;
  const entries = threads.map((each): Entry => [each.id, `${several ? `${each.process}: ` : ''}${threadName(each)}`]);
  const value = thread_id.join();
  if (value && !entries.some(([id]) => id === value)) entries.push([value, 'As chosen in the timeline']);
  return (threads.length > 1 || value !== '') &&
    menu('Thread', [['', 'All threads'], ...entries], value, chosen => update({thread_id: chosen.split(',')}));
}

function labelMenus(all: Choices[], {label, metric}: Place): Child[] {
  const labels = all.flatMap(choices => choices.labels.filter(({metrics}) => metrics.includes(metric || choices.default_metric)));
  const offered = labels.map(({key}) => key);
  return [...new Set([...offered, ...label.map(chosen => chosen.split('=')[0] ?? '')])].map(key => {
    const title = LABEL_TITLES.get(key) ?? key;
    const values = inNaturalOrder(labels.filter(each => each.key === key).flatMap(each => each.values));
    const others = label.filter(chosen => !chosen.startsWith(`${key}=`));
    return menu(title, [['', `Any ${title}`], ...values.map((value): Entry => [`${key}=${value}`, value])],
        label.find(chosen => !others.includes(chosen)) ?? '', chosen => update({label: [...others, chosen]}));
  });
}

/** A button for each focus or hide filter, which removes it. */
function chips(place: Place): Child[] {
  const chip = (text: string, changes: Partial<Place>) =>
    element('button', {className: 'chip', title: 'Remove this filter', onclick: () => update(changes)}, element('span', {}, text), '×');
  const ofList = (verb: string, field: 'focus_id' | 'hide_id' | 'hide' | 'hide_library' | 'own_path', spell: (value: string) => string) =>
    place[field].map(value => chip(`${verb} ${spell(value)}`, {[field]: place[field].filter(other => other !== value)}));
  return [
    ...(['focus', 'focus_library'] as const).map(field => place[field] !== '' && chip(`Only with ${textOf(place[field])}`, {[field]: ''})),
    ...ofList('Only with', 'focus_id', labelIn), ...ofList('Hiding', 'hide_id', labelIn),
    ...ofList('Hiding', 'hide', textOf), ...ofList('Hiding', 'hide_library', textOf), ...ofList('Own code is in', 'own_path', String),
  ];
}

/** The search field, and the menus and buttons that filter or invert the views. */
export class Filters {
  private readonly search = element('input',
      {type: 'search', placeholder: 'Search (press /)', ariaLabel: 'Search functions', ariaKeyShortcuts: '/'});
  private readonly menus = box('filters');
  private readonly invert = button('Invert', () => update({inverted: currentPlace().inverted ? '' : '1', ...NO_ZOOM}));
  private readonly own = button('Own code', () => update({own: this.own.ariaPressed === 'true' ? '' : '1', own_path: []}));
  private readonly resetZoom = button('Reset zoom', () => update(NO_ZOOM));
  readonly element = box('row controls', this.search, this.menus, this.own, this.invert, this.resetZoom);
  private shown = '';
  private typing = 0;
  /** The URL after the last typed letter. While it is current, further letters replace its history entry. */
  private typed = '';

  constructor({isExported}: Subject) {
    this.own.hidden = isExported;
    this.own.title = 'Charge the cost of libraries and the runtime to the program’s own functions that call them';
    this.invert.title = 'Start from the innermost functions, with their callers below them';
    this.search.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => {
        this.typing = 0;
        const search = this.search.value;
        update({search}, search !== '' && this.typed === linkTo(currentPlace()));
        this.typed = search && linkTo(currentPlace());
      }, TYPING_PAUSE_MS);
    };
    this.search.onfocus = () => this.typed = '';
    document.onkeydown = event => {
      const isTyping = (event.target as Element).matches('input, select');
      if (event.key !== '/' || event.ctrlKey || event.metaKey || isTyping || !this.search.isConnected) return;
      event.preventDefault();
      this.search.focus();
      this.search.select();
    };
  }

  /** Takes the menu choices of each visible recording, once they have loaded. */
  show(place: Place, [own, ...others]: Choices[]): void {
    if (!this.typing && this.search.value !== place.search) this.search.value = place.search;
    this.own.ariaPressed = String(place.own !== '' || place.own_path.length > 0);
    this.invert.ariaPressed = String(place.inverted !== '');
    this.resetZoom.hidden = place.zoom === '' && place.first_callee === '';
    const shown = JSON.stringify([{...selection(place), ...NO_RANGE}, place.focus_id, place.hide_id, own, others]);
    if (shown === this.shown) return;
    this.shown = shown;
    refill(this.menus, ...own ? [metricMenu([own, ...others], place), threadMenu([own, ...others], place), ...labelMenus([own, ...others], place)] : [], ...chips(place));
  }
}
