import type {Metric, Subject, Wait, WaitChange} from '../api';
import {box, button, element, refill, type Child} from '../dom';
import type {Loader, Loaders} from '../loader';
import {baseline, NO_BASELINE, selection, update, type Place} from '../state';
import {lastPart, milliseconds} from '../words';
import {aside, changeCell} from './table';

const MOST_ROWS = 200;
const TIME: Metric = {name: 'wait', unit: 'nanoseconds'};

/** Shows the other thread during the longest of these waits. If that thread was mostly blocked too, its waits are shown. */
async function showOtherSide(subject: Subject, {longest}: Wait): Promise<void> {
  const moment = {thread_id: [longest.thread_id ?? ''], from_us: String(longest.from_us), to_us: String(longest.to_us + 1)};
  const [{running_us = 0, blocked_us = 0} = {}] = await subject.ask('report', {...moment, top: 0}).then(({threads}) => threads, () => []);
  update({...NO_BASELINE, ...moment, metric: blocked_us > running_us ? 'wait' : '',
    thread: '', label: [], focus: '', focus_library: '', focus_id: [], search: '', function_id: '', tab: ''});
  document.querySelector('.timeline')?.scrollIntoView({block: 'nearest'});
}

function waiterOf({thread, task, waiters}: Wait): string {
  const kind = task === undefined ? 'thread' : 'task';
  if (waiters > 1) return `${waiters.toLocaleString('en-US')} ${kind}s ${task ?? thread ?? ''}`;
  return task === undefined ? thread ?? '' : `task ${task}`;
}

type Sums = Pick<WaitChange, 'idle' | 'wait_us' | 'count'> & Partial<WaitChange>;

/** The time and the count, and in a comparison their changes. */
function sumCells({wait_us, wait_before_us, count, count_before}: Sums, isEstimate = false): HTMLElement[] {
  const time = element('td', isEstimate ? {title: 'Estimated from samples'} : {}, `${isEstimate ? '~' : ''}${milliseconds(wait_us)}`);
  const times = element('td', {}, [count_before, count].flatMap(number => number?.toLocaleString('en-US') ?? []).join(' → '));
  return wait_before_us === undefined ? [time, times] : [element('td', {}, ...changeCell(1000 * wait_before_us, 1000 * wait_us, TIME)), time, times];
}

function sumOf(waits: Sums[]): Sums {
  const sum = (key: 'wait_us' | 'count' | 'wait_before_us' | 'count_before') => waits.reduce((total, wait) => total + (wait[key] ?? 0), 0);
  const before = waits[0]?.wait_before_us !== undefined && {wait_before_us: sum('wait_before_us'), count_before: sum('count_before')};
  return {idle: true, wait_us: sum('wait_us'), count: sum('count'), ...before};
}

const changeRow = (change: WaitChange) => element('tr', {},
    element('th', {scope: 'row', title: change.url}, `${change.function} ${lastPart(change.url)}`, aside(change.cause)), ...sumCells(change));

/** Where threads waited, on what, and because of whom. With the metric `await`, it is about tasks. */
export class WaitTable {
  readonly element = box('waits');
  private readonly loader: Loader;
  private showsIdleness = false;

  constructor(private readonly loaders: Loaders) {
    this.loader = loaders.of(this.element);
  }

  show(place: Place): void {
    const metric = place.metric === 'await' ? 'await' : 'wait';
    const kind = metric === 'await' ? 'Task' : 'Thread';
    const query = {...selection(place), ...baseline(place), metric, search: place.search, top: MOST_ROWS};
    const nothing = place.search.trim() ? 'No wait matches the search.' : 'Nothing waited in this selection.';
    if (place.before) {
      this.loader.load('wait_changes', query, ({waits}) => this.draw(waits, changeRow, kind, nothing, ['Place and cause', 'Change', 'Waited after', 'Times']));
    } else {
      this.loader.load('report', query, ({waits = []}) =>
        this.draw(waits, (wait, row) => this.rowOf(wait, `wait-${row}`), kind, nothing, [`${kind}, place and cause`, 'Waited', 'Times', 'Because of']));
    }
  }

  private draw<Row extends Sums>(waits: Row[], rowOf: (wait: Row, row: number) => HTMLElement, kind: string, nothing: string, titles: string[]): void {
    const headers = titles.map(title => element('th', {scope: 'col'}, title));
    const folded = this.showsIdleness || waits.every(({idle}) => idle) ? [] : waits.filter(({idle}) => idle);
    const rows = waits.filter(wait => !folded.includes(wait)).map(rowOf);
    if (folded.length > 0) {
      const unfold = button(`Idle ${kind.toLowerCase()}s`, () => {
        this.showsIdleness = true;
        this.draw(waits, rowOf, kind, nothing, titles);
      }, 'idle-waits');
      Object.assign(unfold, {className: 'quiet link', title: 'List the places where they were idle'});
      const cells = [element('th', {scope: 'row'}, unfold), ...sumCells(sumOf(folded))];
      rows.push(element('tr', {}, ...cells, cells.length < titles.length && element('td')));
    }
    refill(this.element, waits.length === 0 ? element('p', {className: 'nothing'}, nothing) :
      element('table', {ariaLabel: 'Waits'}, element('thead', {}, element('tr', {}, ...headers)), element('tbody', {}, ...rows)));
  }

  private enderOf(wait: Wait, id: string): Child {
    const {ended_by} = wait;
    if (!ended_by) return false;
    const name = `${ended_by.thread ?? ended_by.task ?? ''}${ended_by.function ? ` in ${ended_by.function}` : ''}`;
    if (!wait.longest.thread_id) return name;
    return Object.assign(button(name, () => showOtherSide(this.loaders.subject, wait), id),
        {className: 'quiet link', title: 'Show what it did during the longest of these waits'});
  }

  private rowOf(wait: Wait, id: string): HTMLElement {
    const who = wait.cause === 'preempted' ? waiterOf(wait) : `${waiterOf(wait)} in ${wait.function}`;
    const what = `${wait.cause} ${wait.object ?? ''}`;
    const where = wait.line > 0 ? `\n${wait.url}:${wait.line}` : '';
    return element('tr', {}, element('th', {scope: 'row', title: `${who}: ${what}${where}`}, who, aside(what)),
        ...sumCells(wait, wait.estimated_us > wait.wait_us / 10), element('td', {}, this.enderOf(wait, id)));
  }
}
