import type {Diff, Frame, Metric, Report} from '../api';
import {box, button, element, refill, type Child} from '../dom';
import type {Loader, Loaders} from '../loader';
import {baseline, labelled, selection, update, type Place} from '../state';
import {amount, change, nameOf, percent, placesOf, relativeChange} from '../words';

const ROWS_AT_A_TIME = 30;

interface Column<Row> {
  /** The value of the `sort` parameter. */
  sort: string;
  title: string;
  cell(row: Row): Child[];
}

export const aside = (text: string) => element('span', {className: 'aside'}, text);

export function changeCell(before: number, after: number, metric: Metric): Child[] {
  const className = ['less', '', 'more'][Math.sign(after - before) + 1];
  return [element('span', {className}, change(after - before, metric)), aside(relativeChange(before, after))];
}

const reportColumns = ({metric}: Report): Column<Report['functions'][number]>[] => [
  {sort: 'self', title: 'Self', cell: row => [amount(row.self, metric), aside(percent(row.self, metric.total))]},
  {sort: 'total', title: 'Total', cell: row => [amount(row.total, metric), aside(percent(row.total, metric.total))]},
];

const diffColumns = ({metric}: Diff): Column<Diff['functions'][number]>[] => [
  {sort: 'self_growth', title: 'Self change', cell: row => changeCell(row.self_before, row.self_after, metric)},
  {sort: 'self', title: 'Self after', cell: row => [amount(row.self_after, metric)]},
  {sort: 'total_growth', title: 'Total change', cell: row => changeCell(row.total_before, row.total_after, metric)},
  {sort: 'total', title: 'Total after', cell: row => [amount(row.total_after, metric)]},
];

/** The URL change that opens a function. */
export const opening = (frame: Frame) => ({function_id: labelled(frame.function_id, nameOf(frame))});

/** Rows that open their function when clicked. Their ids start with `table`, so that the keyboard focus can be restored. */
export function functionRows<Row extends Frame>(rows: Row[], table: string, cellsOf: (row: Row) => Child[][]): HTMLElement[] {
  const places = placesOf(rows);
  return rows.map((row, i) => {
    const name = element('button', {id: `${table}-${i}`, className: 'quiet', title: `${nameOf(row)}\n${row.url || row.library}`},
        element('span', {className: 'name'}, nameOf(row)), aside(places[i] ?? ''));
    const open = () => {
      update(opening(row));
      document.querySelector('.function')?.scrollIntoView({block: 'nearest'});
    };
    return element('tr', {className: 'opens', onclick: open}, element('th', {scope: 'row'}, name), ...cellsOf(row).map(cell => element('td', {}, ...cell)));
  });
}

function header(sort: string, title: string, current: Pick<Place, 'sort' | 'reverse'>): HTMLElement {
  const order = (sort === 'name') === Boolean(current.reverse) ? 'descending' : 'ascending';
  const onclick = () => update({sort, reverse: sort === current.sort && !current.reverse ? '1' : ''});
  return element('th', {scope: 'col', ariaSort: sort === current.sort ? order : null}, element('button', {id: `sort-${sort}`, className: 'quiet', onclick}, title));
}

/** The first rows of a report or a diff. The server sorts them, since only it has them all. */
export class FunctionTable {
  readonly element = box('functions');
  private readonly loader: Loader;
  private rows = ROWS_AT_A_TIME;
  private place?: Place;

  constructor(loaders: Loaders) {
    this.loader = loaders.of(this.element);
  }

  show(place: Place): void {
    this.place = place;
    const order = {sort: place.sort || (place.before ? 'self_growth' : 'self'), reverse: place.reverse};
    // One extra row is requested, to find out whether there are more.
    const query = {...selection(place), ...baseline(place), ...order, search: place.search, top: this.rows + 1};
    if (place.before) this.loader.load('diff', query, diff => this.list(diff.functions, diffColumns(diff), order));
    else this.loader.load('report', query, report => this.list(report.functions, reportColumns(report), order));
  }

  private list<Row extends Frame>(rows: Row[], columns: Column<Row>[], order: Pick<Place, 'sort' | 'reverse'>): void {
    const more = button('Show more', () => {
      this.rows *= 4;
      if (this.place) this.show(this.place);
    }, 'more-functions');
    const headers = [{sort: 'name', title: 'Function'}, ...columns].map(({sort, title}) => header(sort, title, order));
    const body = functionRows(rows.slice(0, this.rows), 'function', row => columns.map(column => column.cell(row)));
    refill(this.element, rows.length > 0 && element('table', {ariaLabel: 'Functions'},
        element('thead', {}, element('tr', {}, ...headers)), element('tbody', {}, ...body)), rows.length > this.rows && more);
  }
}
