import type {Frame, Report} from '../api';
import {box, button, element, refill, setText} from '../dom';
import {Loaders, type Loader} from '../loader';
import {currentPlace, selection, update, type Place} from '../state';
import {amount, exactly, fullNameOf, libraryOf, percent} from '../words';
import {SourceView} from './source';
import {aside, functionRow} from './table';

const MOST_NEIGHBOURS = 50;
/** Enough for the function itself to be among those that a search for its name finds. */
const MOST_NAMESAKES = 500;

function neighbourTable(title: string, rows: (Frame & {total: number})[], {metric}: Report): HTMLElement {
  const body = rows.slice(0, MOST_NEIGHBOURS).map((row, place) =>
    functionRow(row, `${title}-${place}`, [amount(row.total, metric), aside(percent(row.total, metric.total))]));
  return box('neighbours', element('h4', {}, title),
      rows.length ? element('table', {ariaLabel: title}, element('tbody', {}, ...body)) : element('p', {className: 'detail'}, 'None.'));
}

/** Hiding renumbers the bars, so it ends the zoom. */
function narrowingButtons(frame: Frame): HTMLElement[] {
  const [name, library] = [exactly(fullNameOf(frame)), libraryOf(frame)];
  const hide = (field: 'hide' | 'hide_library', pattern: string) => update({[field]: [...currentPlace()[field], pattern], function: '', zoom: ''});
  const ofFunction = [button('Focus', () => update({focus: name}), 'focus'), button('Hide', () => hide('hide', name), 'hide')];
  return !library ? ofFunction : [...ofFunction,
    button(`Focus ${library}`, () => update({focus_library: exactly(library)}), 'focus-library'),
    button(`Hide ${library}`, () => hide('hide_library', exactly(library)), 'hide-library')];
}

/** One function: what it costs, who calls it, what it calls, and its source. */
export class FunctionView {
  private readonly title = element('h3');
  private readonly cost = element('p', {className: 'detail cost'});
  private readonly actions = box('row actions');
  private readonly neighbours = box('both-neighbours');
  private readonly problem = element('p', {className: 'detail', role: 'status'});
  private readonly body = box('', this.cost, this.actions, this.neighbours);
  readonly element = element('section', {className: 'function', ariaLabel: 'Function', hidden: true},
      box('heading', this.title, element('button', {className: 'quiet', ariaLabel: 'Close', onclick: () => update({function: ''})}, '×')),
      this.problem, this.body);
  private readonly loader: Loader;
  private readonly source?: SourceView;

  constructor({subject}: Loaders) {
    // A function that a selection lacks is no fault of the whole page, so that is said here.
    this.loader = new Loaders(subject, this.problem).of(this.body);
    if (subject.isExported) return;
    this.source = new SourceView(subject);
    this.body.append(this.source.element);
  }

  show(place: Place): void {
    const name = place.function;
    this.element.hidden = name === '';
    if (name === '') return;
    setText(this.title, this.title.title = name);
    const query = {...selection(place), callers: name, lines: name, search: name.split('  ')[0], sort: 'total', top: MOST_NAMESAKES};
    this.loader.load('report', query, report => {
      const own = report.functions.find(row => fullNameOf(row) === name);
      const share = (value: number) => `${amount(value, report.metric)} (${percent(value, report.metric.total)})`;
      setText(this.cost, own ? `total ${share(own.total)} · self ${share(own.self)}${place.before ? ' · without the baseline' : ''}` : '');
      refill(this.actions, ...own && this.source ? narrowingButtons(own) : []);
      refill(this.neighbours, neighbourTable('Callers', report.callers ?? [], report), neighbourTable('Callees', report.callees ?? [], report));
      void this.source?.show(report, own?.line ?? 0);
    });
  }
}
