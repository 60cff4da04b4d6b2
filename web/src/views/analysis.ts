import type {Choices, Subject} from '../api';
import {box, button, element, setText} from '../dom';
import {Loaders, type Loader} from '../loader';
import {currentPlace, NO_BASELINE, update, type Place} from '../state';
import {Filters} from './filters';
import {FlameView} from './flame';
import {FunctionView} from './function';
import {LineTable} from './lines';
import {FunctionTable} from './table';
import {TimelineView} from './timeline';
import {WaitTable} from './waits';

const unitOf = ({metrics}: Choices, metric: string) => metrics.find(({name}) => name === metric)?.unit;

/**
 * The metric in which two recordings are compared, or nothing if they cannot be. An empty string means each recording's default.
 * Those may be two different kinds of time if neither recording has the other's, and the graph then shows a warning.
 */
function sharedMetric(own: Choices, before: Choices, named: string): string | undefined {
  const isShared = (metric: string) => unitOf(own, metric) === unitOf(before, metric);
  if (named) return isShared(named) ? named : undefined;
  const defaults = [own.default_metric, before.default_metric];
  if (own.default_metric === before.default_metric && isShared(own.default_metric)) return '';
  const areTimes = [own, before].every(each => unitOf(each, each.default_metric) === 'nanoseconds');
  return defaults.find(isShared) ?? (areTimes ? '' : own.metrics.map(({name}) => name).find(isShared));
}

interface View {
  element: HTMLElement;
  show(place: Place): void;
}

/** All the views of one recording, or of two. */
export class Analysis {
  readonly element: HTMLElement;
  private readonly filters: Filters;
  private readonly incomparable = element('div', {className: 'note warning', role: 'status'});
  private readonly views: View[];
  /** The views, keyed by the name of their tab. */
  private readonly tables: Map<string, {tab: HTMLElement, view: View}>;
  private readonly tabRow: HTMLElement;
  /** The choices for the menus, from the recording and from its baseline. */
  private readonly choiceLoaders: Loader[];
  private readonly choices: Choices[] = [];
  private place = currentPlace();

  constructor(private readonly subject: Subject, before?: Subject, private readonly onChoices?: (own: Choices) => void) {
    const problem = element('div', {className: 'note error', role: 'alert'});
    const loaders = new Loaders(subject, problem);
    this.filters = new Filters(subject);
    this.views = [new TimelineView(loaders), new FlameView(loaders), new FunctionView(loaders)];
    const tables = [
      ['', 'Functions', new FunctionTable(loaders)], ['lines', 'Lines', new LineTable(loaders)], ['waits', 'Waits', new WaitTable(loaders)],
    ] as const;
    this.tables = new Map(tables.map(([tab, title, view]) => [tab, {tab: button(title, () => update({tab})), view}]));
    this.tabRow = box('row tabs', ...[...this.tables.values()].map(({tab}) => tab));
    const loading = box('');
    this.choiceLoaders = (before ? [subject, before] : [subject]).map(each => loaders.of(loading.appendChild(box('')), each));
    this.element = box('analysis', this.incomparable, this.filters.element, loading, problem, ...this.views.map(view => view.element),
        this.tabRow, ...tables.map(([, , view]) => view.element));
  }

  show(asked: Place): void {
    this.place = asked;
    this.choiceLoaders.forEach((loader, side) => loader.load('choices', {}, choices => {
      this.choices[side] = choices;
      if (side === 0) this.onChoices?.(choices);
      this.show(this.place);
    }));
    const place = this.choiceLoaders.length > 1 ? this.likeWithLike(asked) : asked;
    if (!place) return;
    const inView = place.before ? this.choices : this.choices.slice(0, 1);
    for (const view of this.views) view.show(place);
    this.filters.show(place, inView);
    const hasWaits = !this.subject.isExported && inView.length > 0 && inView.every(each => unitOf(each, 'wait'));
    // The lines of two builds cannot be matched.
    const hasLines = !this.subject.isExported && !place.before;
    this.showTable(place, ['', ...hasLines ? ['lines'] : [], ...hasWaits ? ['waits'] : []]);
  }

  /** Returns nothing until the metrics of both recordings are known. */
  private likeWithLike(place: Place): Place | undefined {
    const [own, before] = this.choices;
    if (!own || !before) return undefined;
    const metric = sharedMetric(own, before, place.metric);
    const names = ({metrics}: Choices) => metrics.map(({name}) => name).join(', ');
    setText(this.incomparable, metric !== undefined ? '' :
      `This recording is shown alone. It has ${names(own)}, and the baseline has ${names(before)}.`);
    return metric === undefined ? {...place, ...NO_BASELINE} : {...place, metric};
  }

  private showTable(place: Place, offered: string[]): void {
    const chosen = offered.includes(place.tab) ? place.tab : '';
    this.tabRow.hidden = offered.length === 1;
    for (const [name, {tab, view}] of this.tables) {
      tab.hidden = !offered.includes(name);
      tab.ariaPressed = String(name === chosen);
      view.element.hidden = name !== chosen;
      if (name === chosen) view.show(place);
    }
  }
}
