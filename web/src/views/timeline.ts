import type {Subject, Timeline} from '../api';
import {box, button, element, fill, refill, setText, swatch} from '../dom';
import type {Loader, Loaders} from '../loader';
import {currentPlace, sampleFilter, update, type Place} from '../state';
import {count, moment} from '../words';
import {RangeControls} from './range_controls';
import {rowsOf} from './strips';

const FEWEST_STRIPS = 12;
const MOST_STRIPS = 400;
/** A pointer that moves less than this between down and up counts as a click. */
const DRAG_PIXELS = 4;
const TICKS = [0, .25, .5, .75, 1];

const isOtherRecording = ({before, recording, target}: Place) => before !== '' && before !== (recording || target);

/** With Ctrl, Shift or ⌘ a row is added to the selection. Ids differ from run to run, so a comparison selects threads by name. */
function chooseRow(row: HTMLElement, {ctrlKey, shiftKey, metaKey}: MouseEvent): void {
  const place = currentPlace();
  const {id = '', name = ''} = row.dataset;
  if (isOtherRecording(place)) {
    const thread = row.matches('.thread') ? name || '(unnamed)' : '';
    return update({thread: thread === place.thread ? '' : thread, thread_id: []});
  }
  const others = place.thread_id.filter(other => other !== id);
  const wasChosen = others.length < place.thread_id.length;
  if (ctrlKey || shiftKey || metaKey) update({thread: '', thread_id: wasChosen ? others : [...others, id]});
  else update({thread: '', thread_id: wasChosen && others.length === 0 ? [] : [id]});
}

/** Clicking a memory row shows what holds that memory. It is limited to the row's process if other processes have such rows too. */
function memoryOf({dataset: {metric, process = ''}}: HTMLElement, {counters}: Timeline): Partial<Place> {
  if (!metric) return {};
  const isOneOfSeveral = counters.some(other => other.metric && other.id !== process) && !isOtherRecording(currentPlace());
  return {metric, thread: '', thread_id: isOneOfSeveral ? [process] : []};
}

/** When each process and thread ran and waited. A range and threads are chosen here. */
export class TimelineView {
  private readonly axis = box('axis detail');
  private readonly rows = box('');
  private readonly chosen = box('range chosen');
  private readonly baseline = box('range baseline');
  private readonly lanes = box('lanes', this.baseline, this.chosen);
  private readonly more = button('', () => {
    this.strips = Math.min(4 * this.strips, MOST_STRIPS);
    this.show(this.place);
  });
  private readonly legend = box('row detail legend');
  private readonly controls = box('row range-controls', this.legend);
  readonly element = element('section', {className: 'timeline', ariaLabel: 'Timeline'},
      this.axis, box('strips', box('strips-sheet', this.rows, this.lanes), this.more), this.controls);
  private readonly loader: Loader;
  private readonly subject: Subject;
  private readonly range: RangeControls;
  private place = currentPlace();
  private timeline?: Timeline;
  private strips = FEWEST_STRIPS;
  private marked = '';
  /** Where the pointer went down on a lane, while it is down. */
  private anchor?: {x: number, row: HTMLElement | null, dragged: boolean};

  constructor(loaders: Loaders) {
    this.loader = loaders.of(this.element);
    this.subject = loaders.subject;
    this.more.className = 'quiet detail more-strips';
    this.more.hidden = true;
    this.range = new RangeControls(this.subject);
    this.controls.prepend(this.subject.canNarrow ? this.range.element :
      box('detail', 'This exported file cannot filter its metric by range or thread. To do that, open the recording in stackwire.'));
    if (!this.subject.canNarrow) return;
    this.rows.onclick = event => {
      const row = (event.target as Element).closest('button')?.parentElement;
      if (row) this.press(row, event);
    };
    this.followDrags();
  }

  show(place: Place): void {
    this.place = place;
    const query = {...sampleFilter(place), from_us: place.timeline_from_us, to_us: place.timeline_to_us, strips: this.strips};
    this.loader.load('timeline', query, timeline => {
      this.timeline = timeline;
      const length = timeline.to_us - timeline.from_us;
      fill(this.axis, ...timeline.timed ? TICKS.map(share => element('span', {}, moment(timeline.from_us + share * length, length))) : []);
      refill(this.rows, ...rowsOf(timeline));
      const missing = timeline.thread_count - timeline.processes.reduce((sum, {threads}) => sum + threads.length, 0);
      setText(this.more, `${count(missing, 'less busy thread')} ${missing === 1 ? 'is' : 'are'} not shown`);
      this.more.hidden = missing === 0;
      this.more.disabled = this.subject.isExported || this.strips === MOST_STRIPS;
      if (!this.more.disabled) this.more.append(': show more');
      fill(this.legend, swatch('running', timeline.metric.name === 'cpu' ? 'running' : timeline.metric.name),
          timeline.processes.some(({waiting_us}) => waiting_us > 0) && swatch('waiting', 'waiting'));
      this.controls.hidden = !timeline.timed;
      this.marked = '';
      this.mark();
    });
    this.mark();
  }

  private press(row: HTMLElement, event: MouseEvent): void {
    if (!row.dataset.metric) chooseRow(row, event);
    else if (this.timeline && !this.subject.isExported) update(memoryOf(row, this.timeline));
  }

  private mark(): void {
    const {place} = this;
    if (!this.timeline || JSON.stringify(place) === this.marked) return;
    this.marked = JSON.stringify(place);
    for (const row of this.rows.querySelectorAll<HTMLElement>('[data-id]')) {
      const {id = '', name = ''} = row.dataset;
      const isChosen = place.thread ? row.matches('.thread') && place.thread === (name || '(unnamed)') :
        place.thread_id.some(chosen => id === chosen || id.startsWith(`${chosen}.`));
      row.querySelector('button')?.setAttribute('aria-pressed', String(isChosen));
      row.classList.toggle('left-out', !isChosen && (place.thread !== '' || place.thread_id.length > 0));
    }
    if (!this.anchor) this.cover(this.chosen, place.from_us, place.to_us);
    this.cover(this.baseline, place.before_from_us, place.before_to_us);
    this.range.show(place, this.timeline);
  }

  private cover(cover: HTMLElement, from: string | number, to: string | number): void {
    cover.hidden = from === '' && to === '';
    if (!this.timeline) return;
    const {from_us, to_us} = this.timeline;
    const percentOf = (us: string | number) => 100 * (Number(us) - from_us) / (to_us - from_us);
    Object.assign(cover.style, {left: `${percentOf(from)}%`, width: `${percentOf(to === '' ? to_us : to) - percentOf(from)}%`});
  }

  private timesBetween(...xs: [number, number]): [number, number] {
    const {left, width} = this.lanes.getBoundingClientRect();
    const {from_us = 0, to_us = 0} = this.timeline ?? {};
    const timeAt = (x: number) => from_us + Math.min(Math.max((x - left) / width, 0), 1) * (to_us - from_us);
    return [timeAt(Math.min(...xs)), timeAt(Math.max(...xs))];
  }

  private followDrags(): void {
    this.rows.onpointerdown = ({target, clientX, pointerId, button: pressed}) => {
      if (pressed !== 0 || !(target as Element).closest('.lane')) return;
      this.anchor = {x: clientX, row: (target as Element).closest('[data-id], [data-metric]'), dragged: false};
      this.rows.setPointerCapture(pointerId);
    };
    this.rows.onpointermove = ({clientX}) => {
      if (!this.anchor) return;
      this.anchor.dragged ||= Math.abs(clientX - this.anchor.x) >= DRAG_PIXELS;
      if (this.anchor.dragged) this.cover(this.chosen, ...this.timesBetween(this.anchor.x, clientX));
    };
    this.rows.onpointerup = this.rows.onpointercancel = event => {
      const {anchor} = this;
      this.anchor = undefined;
      this.marked = '';
      if (anchor?.dragged && event.type === 'pointerup') {
        const memory = anchor.row && this.timeline && !this.subject.isExported ? memoryOf(anchor.row, this.timeline) : {};
        this.range.choose(...this.timesBetween(anchor.x, event.clientX), memory);
      } else if (anchor?.row && event.type === 'pointerup') {
        this.press(anchor.row, event);
      }
      this.mark();
    };
  }
}
