import flamegraph from 'd3-flame-graph';
import {select} from 'd3-selection';
import type {Flame} from './api';
import {box, element, fill, setText} from './dom';
import {treeOf, type FlameNode} from './flame_tree';

const ROW_PIXELS = 20;
const HINT = 'Click a bar to zoom. By keyboard: arrows move, Enter zooms, Escape goes back out.';

function neighbourOf(node: FlameNode, key: string): FlameNode | undefined {
  const siblings = node.caller?.children ?? [];
  const place = siblings.indexOf(node);
  return {ArrowUp: node.caller, ArrowDown: node.children[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1]}[key];
}

/** The flame graph. Zooming asks the server again, which then sends the bars that have become wide enough. */
export class FlameView {
  private readonly canvas = element('div', {className: 'flame', tabIndex: 0, role: 'application', ariaLabel: 'Flame graph'});
  private readonly details = element('p', {className: 'detail bar-details', role: 'status'}, HINT);
  readonly element = box('', this.canvas, this.details);
  private flame?: Flame;
  private cursor?: FlameNode;
  private cells = new Map<FlameNode, Element>();
  private width = 0;

  constructor(private readonly zoom: (id: number) => void) {
    this.canvas.onkeydown = event => this.onKey(event);
    this.canvas.onfocus = () => this.moveTo(this.cursor);
    this.canvas.onmouseleave = () => setText(this.details, HINT);
    new ResizeObserver(() => {
      if (this.flame && this.canvas.clientWidth && this.canvas.clientWidth !== this.width) this.show(this.flame);
    }).observe(this.canvas);
  }

  show(flame: Flame): void {
    this.flame = flame;
    this.width = this.canvas.clientWidth;
    this.cursor = treeOf(flame);
    let root = this.cursor;
    while (root?.caller) root = root.caller;
    const chart = flamegraph<FlameNode>().width(this.width).cellHeight(ROW_PIXELS).inverted(true).transitionDuration(0)
        .setColorMapper(({data}) => data.color)
        .label(({data}) => data.description)
        .onHover(({data}) => setText(this.details, data.description))
        .onClick(({data}) => this.zoom(data.id));
    const holder = box('');
    fill(this.canvas, holder);
    chart(select(holder).datum(root));
    select(holder).select('svg').attr('height', chart.height() - 2 * ROW_PIXELS);  // d3-flame-graph adds two rows for a title, which is not used.

    this.cells = new Map();
    for (const cell of holder.querySelectorAll('g')) {
      this.cells.set(select<Element, {data: FlameNode}>(cell).datum().data, cell);
      // d3-flame-graph animates each bar from zero width even with a duration of 0, while its label shows at once.
      cell.querySelector('rect')?.style.setProperty('width', `${cell.getAttribute('width')}px`);
    }
    this.canvas.scrollTop = (flame.focus - 3) * ROW_PIXELS;
    if (document.activeElement === this.canvas) this.moveTo(this.cursor);
  }

  private moveTo(node: FlameNode | undefined): void {
    if (!node) return;
    this.canvas.querySelector('.cursor')?.classList.remove('cursor');
    this.cursor = node;
    this.cells.get(node)?.classList.add('cursor');
    setText(this.details, node.description);
  }

  private onKey(event: KeyboardEvent): void {
    if (!this.cursor || event.altKey || event.metaKey) return;
    if (event.key === 'Enter') this.zoom(this.cursor.id);
    else if (event.key === 'Escape') this.zoom(0);
    else if (event.key.startsWith('Arrow')) this.moveTo(neighbourOf(this.cursor, event.key));
    else return;
    event.preventDefault();
    this.cells.get(this.cursor)?.scrollIntoView({block: 'nearest'});
  }
}
