import type {Subject, Wait} from '../api';
import {box, button, element, refill} from '../dom';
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

/** Where threads waited, on what, and because of whom. */
export class WaitTable {
  readonly element = box('waits');
  private readonly loader: Loader;

  constructor(private readonly loaders: Loaders) {
    this.loader = loaders.of(this.element);
  }

  show(place: Place): void {
    this.loader.load('report', {...selection(place), metric: 'wait', top: MOST_ROWS}, ({waits = []}) => {
      const headers = ['Thread, place and cause', 'Waited', 'Times', 'Because of'].map(title => element('th', {scope: 'col'}, title));
      refill(this.element, waits.length === 0 ? element('p', {className: 'nothing'}, 'Nothing waited in this selection.') :
        element('table', {ariaLabel: 'Waits'}, element('thead', {}, element('tr', {}, ...headers)),
            element('tbody', {}, ...waits.map((wait, row) => this.rowOf(wait, `wait-${row}`)))));
    });
  }

  private rowOf(wait: Wait, id: string): HTMLElement {
    const {ended_by} = wait;
    const what = `${wait.cause} ${wait.object ?? ''}`;
    const other = ended_by && button(ended_by.function ? `${ended_by.thread} in ${ended_by.function}` : ended_by.thread,
        () => showOtherSide(this.loaders.subject, wait), id);
    if (other) Object.assign(other, {className: 'quiet link', title: 'Show what it did during the longest of these waits'});
    return element('tr', {},
        element('th', {scope: 'row', title: `${wait.thread} in ${wait.function}: ${what}`}, `${wait.thread} in ${wait.function}`, aside(what)),
        element('td', {}, milliseconds(wait.wait_us)), element('td', {}, wait.count.toLocaleString('en-US')), element('td', {}, other));
  }
}
