import type {Subject, Timeline} from '../api';
import {box, button, element, setText} from '../dom';
import {currentPlace, NO_BASELINE, NO_RANGE, update, type Place} from '../state';
import {duration} from '../words';

const HINT = 'Drag to choose a range. Click a strip to choose it, with Ctrl for several.';
const HEAP_HINT = 'Drag over the live heap to see what grew, or over another strip to keep the metric.';
/** What each allocation metric means for a selected range. */
const MEANINGS = new Map([
  ['alloc_space', 'allocated in it'],
  ['inuse_space', 'allocated in it and not freed by its end'],
  ['peak_space', 'live when the selected memory peaked in it'],
  ['mapped_space', 'mapped when mapped memory peaked in it'],
]);

const timeField = (ariaLabel: string) => element('input', {type: 'number', min: '0', step: 'any', ariaLabel, placeholder: ariaLabel.split(' ')[0]});

/** The fields in which a range is typed, and the buttons that act on it. Either end of a range may be left open. */
export class RangeControls {
  private readonly from = timeField('From this millisecond');
  private readonly to = timeField('To this millisecond');
  // The buttons are never recreated. Otherwise clicking one while a field has the focus would replace it under the pointer.
  private readonly clear = button('Clear range', () => update(NO_RANGE));
  private readonly zoom = button('Zoom to range', () => update({timeline_from_us: currentPlace().from_us, timeline_to_us: currentPlace().to_us}));
  private readonly whole = button('Whole timeline', () => update({timeline_from_us: '', timeline_to_us: ''}));
  private readonly baseline = button('', () => this.toggleBaseline(), 'baseline');
  private readonly summary = element('span', {className: 'detail range-summary', role: 'status'});
  readonly element = box('filters', this.from, '–', this.to, 'ms', this.clear, this.zoom, this.whole, this.baseline, this.summary);
  private timeline?: Timeline;
  private shownRange = '';

  constructor(private readonly subject: Subject) {
    this.from.onchange = this.to.onchange = () => this.takeTyped();
    for (const each of [this.clear, this.zoom, this.whole, this.baseline]) each.hidden = true;
  }

  show(place: Place, timeline: Timeline): void {
    this.timeline = timeline;
    const {from_us, to_us} = place;
    // What is being typed stays, unless the range has changed.
    if (this.shownRange !== `${from_us} ${to_us}`) {
      this.shownRange = `${from_us} ${to_us}`;
      for (const [field, us] of [[this.from, from_us], [this.to, to_us]] as const) {
        const text = us && String(Number(us) / 1000);
        if (field.value !== text) field.value = text;
      }
    }
    const [hasRange, hasBaseline] = [Boolean(from_us || to_us), Boolean(place.before_from_us || place.before_to_us)];
    this.clear.hidden = !hasRange;
    this.zoom.hidden = !hasRange || this.subject.isExported;
    this.whole.hidden = !place.timeline_from_us && !place.timeline_to_us;
    this.baseline.hidden = this.zoom.hidden && !hasBaseline;
    setText(this.baseline, hasBaseline ? 'Drop baseline' : 'Use as baseline');
    this.describe(place);
  }

  /** An exported file has costs only per column, so its ranges snap to whole columns. NaN leaves an end open. */
  choose(from: number, to: number, changes: Partial<Place> = {}): void {
    if (!this.timeline) return;
    const {from_us, column_us} = this.timeline;
    const step = this.subject.isExported ? column_us : 1;
    const rounded = (us: number, round: (steps: number) => number) =>
      Number.isNaN(us) ? '' : String(Math.max(from_us + step * round((Math.round(us) - from_us) / step), 0));
    if (!(Math.round(from || 0) >= Math.round(to))) update({...changes, from_us: rounded(from, Math.floor), to_us: rounded(to, Math.ceil)});
  }

  private get isBackwards(): boolean {
    return (this.from.valueAsNumber || 0) >= this.to.valueAsNumber;
  }

  private takeTyped(): void {
    if (this.from.reportValidity() && this.to.reportValidity()) this.choose(1000 * this.from.valueAsNumber, 1000 * this.to.valueAsNumber);
    this.describe(currentPlace());
  }

  private toggleBaseline(): void {
    const {from_us, to_us, before_from_us, before_to_us, recording, target} = currentPlace();
    if (before_from_us || before_to_us) update(NO_BASELINE);
    else update({...NO_BASELINE, ...NO_RANGE, before: recording || target, before_from_us: from_us, before_to_us: to_us});
  }

  private describe({from_us, to_us, before_from_us, before_to_us}: Place): void {
    const spell = (from: string, to: string) =>
      to ? duration(Number(to) - Number(from)) : from ? `the part after ${duration(Number(from))}` : 'the whole recording';
    const chosen = spell(from_us, to_us);
    const hasHeap = this.timeline?.counters.some(({metric}) => metric) ?? false;
    const meaning = hasHeap && MEANINGS.get(this.timeline?.metric.name ?? '');
    let text = hasHeap ? HEAP_HINT : HINT;
    if (before_from_us || before_to_us) text = `Comparing ${chosen} with a baseline of ${spell(before_from_us, before_to_us)}. Amounts are not adjusted for the lengths of the ranges.`;
    else if (from_us || to_us || meaning) text = `Showing ${chosen}${meaning ? `: the bytes ${meaning}` : ''}.`;
    if (this.isBackwards) text = `From must be less than To. Still showing ${chosen}.`;
    setText(this.summary, text);
  }
}
