import type {Subject, Wait} from '../api';
import {box, button, element, refill, type Child} from '../dom';
import type {Loader, Loaders} from '../loader';
import {NO_BASELINE, selection, update, type Place} from '../state';
import {milliseconds} from '../words';
import {aside} from './table';

const MOST_ROWS = 200;

/** Goes to the other thread during the longest of these waits. If that was mostly blocked itself, its waits are shown. */
async function showOtherSide(subject: Subject, {longest}: Wait): Promise<void> {
  const moment = {thread_id: [longest.thread_id ?? ''], from_us: String(longest.from_us), to_us: String(longest.to_us + 1)};
  const [{running_us = 0, blocked_us = 0} = {}] = await subject.ask('report', {...moment, top: 0}).then(({threads}) => threads, () => []);
  update({...NO_BASELINE, ...moment, metric: blocked_us > running_us ? 'wait' : '', thread: '', label: [], focus: '', focus_library: '', search: '', function: '', tab: ''});
  document.querySelector('.timeline')?.scrollIntoView({block: 'nearest'});
}

function waiterOf({thread, task, waiters}: Wait): string {
  const kind = task === undefined ? 'thread' : 'task';
  if (waiters > 1) return `${waiters.toLocaleString('en-US')} ${kind}s ${task ?? thread ?? ''}`;
  return task === undefined ? thread ?? '' : `task ${task}`;
}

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
    this.loader.load('report', {...selection(place), metric, top: MOST_ROWS}, ({waits = []}) => this.draw(waits, metric === 'await' ? 'Task' : 'Thread'));
  }

  private draw(waits: Wait[], kind: string): void {
    const headers = [`${kind}, place and cause`, 'Waited', 'Times', 'Because of'].map(title => element('th', {scope: 'col'}, title));
    const folded = this.showsIdleness || waits.every(({idle}) => idle) ? [] : waits.filter(({idle}) => idle);
    const rows = waits.filter(wait => !folded.includes(wait)).map((wait, row) => this.rowOf(wait, `wait-${row}`));
    if (folded.length > 0) {
      const unfold = button(`Idle ${kind.toLowerCase()}s`, () => {
        this.showsIdleness = true;
        this.draw(waits, kind);
      }, 'idle-waits');
      Object.assign(unfold, {className: 'quiet link', title: 'List the places in which they had nothing to do'});
      const sum = (key: 'wait_us' | 'count') => folded.reduce((total, wait) => total + wait[key], 0);
      rows.push(element('tr', {}, element('th', {scope: 'row'}, unfold), element('td', {}, milliseconds(sum('wait_us'))),
          element('td', {}, sum('count').toLocaleString('en-US')), element('td', {})));
    }
    refill(this.element, waits.length === 0 ? element('p', {className: 'nothing'}, 'Nothing waited in this selection.') :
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
    const isEstimate = wait.estimated_us > wait.wait_us / 10;
    return element('tr', {},
        element('th', {scope: 'row', title: `${who}: ${what}${where}`}, who, aside(what)),
        element('td', isEstimate ? {title: 'Estimated from samples'} : {}, `${isEstimate ? '~' : ''}${milliseconds(wait.wait_us)}`),
        element('td', {}, wait.count.toLocaleString('en-US')), element('td', {}, this.enderOf(wait, id)));
  }
}
