import type {FunctionDetails, Neighbour, Whole} from '../api';
import {box, button, element, refill, setText} from '../dom';
import {Loaders, type Loader} from '../loader';
import {baseline, currentPlace, idIn, labelIn, labelled, selection, update, type Place} from '../state';
import {amount, amountsOf, fullPlaceOf, libraryOf, nameOf, percent} from '../words';
import {SourceView} from './source';
import {aside, changeCell, functionRows} from './table';

const MOST_NEIGHBOURS = 50;

function neighbourTable(title: string, rows: Neighbour[], {metric, busy}: Whole): HTMLElement {
  const body = functionRows(rows, title, ({total, total_before}) => total_before === undefined ?
    [[amount(total, metric), aside(percent(total, busy))]] : [[amount(total, metric)], changeCell(total_before, total, metric)]);
  return box('neighbours', element('h4', {}, title),
      rows.length ? element('table', {ariaLabel: title}, element('tbody', {}, ...body)) : element('p', {className: 'detail'}, 'None.'));
}

function narrowingButtons(details: FunctionDetails): HTMLElement[] {
  const pair = (id: string, label: string, suffix: string, kind: string) => {
    const added = (field: 'focus_id' | 'hide_id') => ({[field]: [...currentPlace()[field].filter(other => idIn(other) !== id), labelled(id, label)]});
    return [button(`Focus${suffix}`, () => update(added('focus_id')), `focus${kind}`),
      button(`Hide${suffix}`, () => update({...added('hide_id'), function_id: ''}), `hide${kind}`)];
  };
  // A removed function's file may have the baseline's path, which the timeline and the downloads do not know.
  const library = details.total ? libraryOf(details) : '';
  return [...pair(details.function_id, nameOf(details), '', ''), ...library ? pair(details.library_id, library, ` ${library}`, '-library') : []];
}

/** One function: what it costs, who calls it, what it calls, and its source. */
export class FunctionView {
  private readonly title = element('h3');
  private readonly path = element('p', {className: 'detail path'});
  private readonly cost = element('p', {className: 'detail cost'});
  private readonly actions = box('row actions');
  private readonly neighbours = box('both-neighbours');
  private readonly problem = element('p', {className: 'detail', role: 'status'});
  private readonly ofSamples = box('', this.actions, this.neighbours);
  private readonly body = box('', this.path, this.cost, this.ofSamples);
  readonly element = element('section', {className: 'function', ariaLabel: 'Function', hidden: true},
      box('heading', this.title, element('button', {className: 'quiet', ariaLabel: 'Close', onclick: () => update({function_id: ''})}, '×')),
      this.problem, this.body);
  private readonly loader: Loader;
  private readonly source?: SourceView;

  constructor({subject}: Loaders) {
    // A missing function is reported in this panel, and not as an error of the whole page.
    this.loader = new Loaders(subject, this.problem).of(this.body);
    if (subject.isExported) return;
    this.source = new SourceView(subject);
    this.ofSamples.append(this.source.element);
  }

  show(place: Place): void {
    const {function_id} = place;
    this.element.hidden = function_id === '';
    if (function_id === '') return;
    const query = {...selection(place), ...baseline(place), function_id: idIn(function_id), top: MOST_NEIGHBOURS};
    this.loader.load('function', query, details => this.draw(details), () => setText(this.title, labelIn(function_id)));
  }

  private draw(details: FunctionDetails): void {
    const {metric, self, self_before, total, total_before} = details;
    setText(this.title, this.title.title = nameOf(details));
    setText(this.path, fullPlaceOf(details));
    this.ofSamples.hidden = !total && !total_before;
    setText(this.cost, this.ofSamples.hidden ? `It has no ${metric.name} in this selection.` :
      `total ${amountsOf(details, total, total_before)} · self ${amountsOf(details, self, self_before)}`);
    refill(this.actions, ...this.source ? narrowingButtons(details) : []);
    refill(this.neighbours, neighbourTable('Callers', details.callers, details), neighbourTable('Callees', details.callees, details));
    void this.source?.show(details);
  }
}
