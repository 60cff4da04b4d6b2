import type {Subject, Timeline} from '../api';
import {box, button, element, fill, refill, setText, swatch} from '../dom';
import type {Loader, Loaders} from '../loader';
import {currentPlace, NO_BASELINE, NO_RANGE, sampleFilter, update, type Place} from '../state';
import {count, duration, moment} from '../words';
import {rowsOf} from './strips';

const FEWEST_STRIPS = 12;
const MOST_STRIPS = 400;
/** A pointer that moves less between down and up has clicked. */
const DRAG_PIXELS = 4;
const TICKS = [0, .25, .5, .75, 1];

const timeField = (ariaLabel: string) => element('input', {type: 'number', min: '0', step: 'any', ariaLabel, placeholder: ariaLabel.split(' ')[0]});
const isOtherRecording = ({before, recording, target}: Place) => before !== '' && before !== (recording || target);

/** With Ctrl, Shift or ⌘ a row joins those that are chosen. Ids differ from run to run, so two recordings go by a thread's name. */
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

/** When each process and thread ran and waited. A range and threads are chosen here. */
export class TimelineView {
  private readonly axis = box('axis detail');
  private readonly rows = box('');
  private readonly chosen = box('range chosen');
  private readonly baseline = box('range baseline');
  private readonly lanes = box('lanes', this.baseline, this.chosen);
  private readonly from = timeField('From this millisecond');
  private readonly to = timeField('To this millisecond');
  private readonly summary = element('span', {className: 'detail', role: 'status'});
  private readonly actions = box('filters');
  private readonly more = button('', () => {
    this.strips = Math.min(4 * this.strips, MOST_STRIPS);
    this.show(currentPlace());
  });
  private readonly legend = box('row detail legend');
  private readonly controls = box('row range-controls', this.from, '–', this.to, 'ms', this.actions, this.summary, this.legend);
  readonly element = element('section', {className: 'timeline', ariaLabel: 'Timeline'},
      this.axis, box('strips', box('strips-sheet', this.rows, this.lanes), this.more), this.controls);
  private readonly loader: Loader;
  private readonly subject: Subject;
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
    this.from.onchange = this.to.onchange = () =>
      this.chooseRange(1000 * this.from.valueAsNumber || 0, 1000 * this.to.valueAsNumber || Infinity);
    this.rows.onclick = event => {
      const row = (event.target as Element).closest('button')?.parentElement;
      if (row) chooseRow(row, event);
    };
    this.followDrags();
  }

  show(place: Place): void {
    const query = {...sampleFilter(place), from_us: place.timeline_from_us, to_us: place.timeline_to_us, strips: this.strips};
    this.loader.load('timeline', query, timeline => {
      this.timeline = timeline;
      const length = timeline.to_us - timeline.from_us;
      fill(this.axis, ...timeline.timed ? TICKS.map(share => element('span', {}, moment(timeline.from_us + share * length, length))) : []);
      refill(this.rows, ...rowsOf(timeline));
      const missing = timeline.thread_count - timeline.processes.reduce((sum, {threads}) => sum + threads.length, 0);
      setText(this.more, `${count(missing, 'thread')} with less to do ${missing === 1 ? 'has' : 'have'} no strip here`);
      this.more.hidden = missing === 0;
      this.more.disabled = this.subject.isExported || this.strips === MOST_STRIPS;
      if (!this.more.disabled) this.more.append(': show more');
      fill(this.legend, swatch('running', timeline.metric.name === 'cpu' ? 'running' : timeline.metric.name),
          timeline.processes.some(({waiting_us}) => waiting_us > 0) && swatch('waiting', 'waiting'));
      this.controls.hidden = !timeline.timed;
      this.marked = '';
      this.mark(currentPlace());
    });
    this.mark(place);
  }

  private mark(place: Place): void {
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
    for (const [field, us] of [[this.from, place.from_us], [this.to, place.to_us]] as const) {
      if (document.activeElement !== field) field.value = us && String(Number(us) / 1000);
    }
    this.offerActions(place);
  }

  private offerActions({from_us, to_us, before_from_us, before_to_us, timeline_to_us, recording, target}: Place): void {
    const canAsk = !this.subject.isExported;
    refill(this.actions,
        to_us !== '' && button('Clear range', () => update(NO_RANGE), 'clear-range'),
        to_us !== '' && canAsk && button('Zoom to range', () => update({timeline_from_us: from_us, timeline_to_us: to_us}), 'zoom-range'),
        timeline_to_us !== '' && button('Whole timeline', () => update({timeline_from_us: '', timeline_to_us: ''}), 'whole-timeline'),
        to_us !== '' && canAsk && !before_to_us && button('Use as baseline',
            () => update({...NO_BASELINE, ...NO_RANGE, before: recording || target, before_from_us: from_us, before_to_us: to_us}), 'baseline'),
        before_to_us !== '' && button('Drop baseline', () => update(NO_BASELINE), 'baseline'));
    const length = (from: string, to: string) => duration(Number(to) - Number(from));
    const chosen = to_us ? length(from_us, to_us) : 'the whole recording';
    setText(this.summary, before_to_us ? `Comparing ${chosen} with a baseline of ${length(before_from_us, before_to_us)}. Amounts are not scaled to the lengths.` :
      to_us ? `${chosen} chosen` : 'Drag to choose a range. Click a strip to choose it, with Ctrl for several.');
  }

  private cover(cover: HTMLElement, from: string | number, to: string | number): void {
    cover.hidden = to === '';
    if (!this.timeline) return;
    const {from_us, to_us} = this.timeline;
    const percentOf = (us: string | number) => 100 * (Number(us) - from_us) / (to_us - from_us);
    Object.assign(cover.style, {left: `${percentOf(from)}%`, width: `${percentOf(to) - percentOf(from)}%`});
  }

  /** An exported file knows its costs only by column, so there a range takes whole ones. */
  private chooseRange(from: number, to: number): void {
    if (!this.timeline) return;
    const {from_us, to_us, column_us} = this.timeline;
    const step = this.subject.isExported ? column_us : 1;
    const start = Math.max(from_us + step * Math.floor((from - from_us) / step), 0);
    const end = from_us + step * Math.ceil(((to === Infinity ? to_us + 1 : to) - from_us) / step);
    update(start < end && (from > 0 || to < Infinity) ? {from_us: String(start), to_us: String(end)} : NO_RANGE);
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
      this.anchor = {x: clientX, row: (target as Element).closest('[data-id]'), dragged: false};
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
      if (anchor?.dragged && event.type === 'pointerup') this.chooseRange(...this.timesBetween(anchor.x, event.clientX));
      else if (anchor?.row && event.type === 'pointerup') chooseRow(anchor.row, event);
      this.mark(currentPlace());
    };
  }
}
