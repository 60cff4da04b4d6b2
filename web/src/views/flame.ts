import type {Flame} from '../api';
import {box, button, element, fill, setText, swatch} from '../dom';
import type {Loader, Loaders} from '../loader';
import {shortened} from '../short_names';
import {baseline, isNarrowed, NO_ZOOM, selection, update, type Place} from '../state';
import {colorOfKind, describeMatches, describeMismatch, describeTotal, layOut, type Box} from './flame_layout';
import {opening} from './table';

const ROW_PIXELS = 20;
const NARROWEST_MATCH_PIXELS = 4;
const LETTER_PIXELS = 6.5;
const HINT = 'Click a bar to zoom to it and see its callers and source. By keyboard: arrows move, Enter zooms, Escape goes back out.';
const KINDS = {script: 'script', native: 'native', kernel: 'kernel', gc: 'garbage collector'};

function neighbourOf(from: Box, key: string): Box | undefined {
  const siblings = from.above?.below ?? [];
  const place = siblings.indexOf(from);
  return {ArrowUp: from.above, ArrowDown: from.below[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1]}[key];
}

function legendOf({bars, busy_before}: Flame): HTMLElement[] {
  if (busy_before !== undefined) return [swatch('less', 'less'), swatch('more', 'more · a bar is as wide as before and after together')];
  const colors = new Set(bars.map(({kind}) => colorOfKind(kind)));
  return Object.entries(KINDS).filter(([color]) => colors.has(color)).map(([color, label]) => swatch(color, label));
}

function whyEmpty({metric}: Flame, place: Place): string {
  if (isNarrowed(place)) return `Nothing in this selection has any ${metric.name}. Widen it, or choose another metric.`;
  if (place.target) return 'No samples yet.';
  return metric.name === 'cpu' ? 'Nothing was busy in this recording. Record again while the program is working.' : `This recording has no ${metric.name}.`;
}

/** The flame graph. Zooming fetches the bars that have become wide enough to draw. The canvas is only as tall as the visible area. */
export class FlameView {
  private readonly canvas = element('canvas');
  private readonly sheet = box('', this.canvas);
  private readonly scroller = element('div', {className: 'flame', tabIndex: 0, role: 'application', ariaLabel: 'Flame graph'}, this.sheet);
  private readonly details = element('p', {className: 'detail bar-details', role: 'status'}, HINT);
  private readonly legend = box('row detail legend');
  private readonly totals = element('span', {className: 'detail totals', role: 'status'});
  private readonly nothing = element('p', {className: 'nothing'});
  private readonly mismatch = box('note warning');
  private readonly smaller = button('Smaller calls', () => update({first_callee: String(this.flame?.next_callee)}));
  readonly element = box('graph', this.mismatch, box('heading', this.legend, this.smaller, this.totals), this.nothing, this.scroller, this.details);
  private readonly loader: Loader;
  private boxes: Box[] = [];
  private cursor?: Box;
  private flame?: Flame;
  private zoom?: string;
  private firstCallee = 0;
  /** Shortened names, keyed by width and name. Shortening is too slow to repeat on every mouse move. */
  private readonly labels = new Map<string, string>();

  constructor(loaders: Loaders) {
    this.loader = loaders.of(this.element);
    this.smaller.hidden = true;
    this.scroller.onkeydown = event => this.onKey(event);
    this.scroller.onscroll = this.scroller.onblur = () => this.draw();
    this.scroller.onfocus = () => this.moveTo(this.cursor);
    this.canvas.onmousemove = event => this.moveTo(this.boxAt(event));
    this.canvas.onmouseleave = () => {
      setText(this.details, HINT);
      this.draw();
    };
    this.canvas.onclick = event => {
      const clicked = this.boxAt(event);
      if (clicked) this.zoomTo(clicked);
    };
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    // The text colour has a short transition, which ends whenever the theme changes.
    this.scroller.ontransitionend = () => this.draw();
  }

  show(place: Place): void {
    const {search, inverted, zoom, first_callee} = place;
    this.loader.load('flame', {...selection(place), ...baseline(place), search, inverted, zoom, first_callee}, flame => {
      this.flame = flame;
      this.firstCallee = Number(first_callee);
      this.labels.clear();
      this.smaller.hidden = !flame.next_callee;
      setText(this.mismatch, describeMismatch(flame));
      const isEmpty = !flame.busy && !flame.busy_before;
      setText(this.nothing, isEmpty ? whyEmpty(flame, place) : '');
      this.scroller.hidden = this.details.hidden = isEmpty;
      setText(this.totals, search.trim() ? describeMatches(flame) : describeTotal(flame));
      fill(this.legend, ...legendOf(flame));
      this.boxes = layOut(flame);
      this.cursor = this.boxes[flame.focus];
      this.sheet.style.height = `${(this.boxes.reduce((most, {depth}) => Math.max(most, depth), 0) + 1) * ROW_PIXELS}px`;
      if (zoom !== this.zoom) this.scroller.scrollTop = (flame.focus - 3) * ROW_PIXELS;
      this.zoom = zoom;
      // Any details still shown belong to a bar of the previous graph.
      setText(this.details, HINT);
      if (document.activeElement === this.scroller) this.moveTo(this.cursor);
      else this.draw();
    }, () => update(NO_ZOOM, true));  // The calls that were zoomed to are not in this selection.
  }

  private zoomTo({bar, isPruned, above}: Box): void {
    const zoom = bar.id === 0 ? '' : String(bar.id);
    const isSumOfCallees = this.firstCallee > 0 && bar === this.flame?.bars[this.flame.focus];
    if (isPruned) update({zoom, first_callee: String((isSumOfCallees ? this.firstCallee : 1) + (above?.below.length ?? 1) - 1)});
    else if (!isSumOfCallees) update({...NO_ZOOM, zoom, ...zoom && opening(bar)});
  }

  private labelOf(name: string, letters: number): string {
    const key = `${letters} ${name}`;
    const label = this.labels.get(key) ?? shortened(name, letters);
    this.labels.set(key, label);
    return label;
  }

  /** A match is drawn wide enough to be seen, however little it costs. */
  private pixelsOf({width, matches}: Box): number {
    return Math.max(width * this.scroller.clientWidth, matches ? NARROWEST_MATCH_PIXELS : 0);
  }

  private leftOf(placed: Box): number {
    return Math.min(placed.left * this.scroller.clientWidth, this.scroller.clientWidth - this.pixelsOf(placed));
  }

  /** Matches are drawn last, because they may overlap their neighbours. */
  private inRows(first: number, last: number): Box[] {
    return this.boxes.filter(({depth}) => depth >= first && depth <= last).sort((a, b) => Number(a.matches) - Number(b.matches));
  }

  private boxAt({offsetX, offsetY}: MouseEvent): Box | undefined {
    const row = Math.floor((offsetY + this.scroller.scrollTop) / ROW_PIXELS);
    return this.inRows(row, row).reverse().find(each => offsetX >= this.leftOf(each) && offsetX < this.leftOf(each) + this.pixelsOf(each));
  }

  private draw(): void {
    const {clientWidth, clientHeight, scrollTop} = this.scroller;
    Object.assign(this.canvas, {width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio});
    const pen = this.canvas.getContext('2d');
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(0, -scrollTop);
    pen.font = '12px system-ui, sans-serif';
    const style = getComputedStyle(this.scroller);
    const palette: Record<string, string> = {};
    const dip = (color: string, opacity = 1) =>
      Object.assign(pen, {fillStyle: palette[color] ??= style.getPropertyValue(`--bar-${color}`), globalAlpha: opacity});
    const frames = this.inRows(scrollTop / ROW_PIXELS - 1, (scrollTop + clientHeight) / ROW_PIXELS).map(
        each => ({...each, x: this.leftOf(each), y: each.depth * ROW_PIXELS, pixels: this.pixelsOf(each)}));
    for (const {x, y, pixels, color, tint, label} of frames) {
      const drawn = pixels > 2 ? pixels - 1 : pixels;
      dip(color).fillRect(x, y, drawn, ROW_PIXELS - 1);
      if (tint) dip(...tint).fillRect(x, y, drawn, ROW_PIXELS - 1);
      const letters = Math.floor((pixels - 6) / LETTER_PIXELS);
      if (letters > 2) dip('text').fillText(this.labelOf(label, letters), x + 3, y + 14, pixels - 6);
    }
    if (!this.cursor || !this.scroller.matches(':focus-visible, :hover')) return;
    Object.assign(pen, {strokeStyle: style.color, globalAlpha: 1, lineWidth: 2});
    pen.strokeRect(this.leftOf(this.cursor) + 1, this.cursor.depth * ROW_PIXELS + 1, Math.max(this.pixelsOf(this.cursor) - 3, 1), ROW_PIXELS - 3);
  }

  private moveTo(next: Box | undefined): void {
    if (!next) return;
    this.cursor = next;
    setText(this.details, next.describe());
    this.draw();
  }

  private onKey(event: KeyboardEvent): void {
    if (!this.cursor || event.altKey || event.metaKey) return;
    if (event.key === 'Enter') this.zoomTo(this.cursor);
    else if (event.key === 'Escape') update(NO_ZOOM);
    else if (event.key.startsWith('Arrow')) this.moveTo(neighbourOf(this.cursor, event.key));
    else return;
    event.preventDefault();
    const top = this.cursor.depth * ROW_PIXELS;
    this.scroller.scrollTop = Math.min(top, Math.max(this.scroller.scrollTop, top + ROW_PIXELS - this.scroller.clientHeight));
  }
}
