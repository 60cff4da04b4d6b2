import type {Diff, Frame, Metric, Query, Report} from './api';
import {box, element, fill, type Child} from './dom';
import {amount, change, nameOf, percent, placeOf, relativeChange} from './words';

const ROWS_AT_A_TIME = 100;

interface Column<Row> {
  /** As the `sort` parameter takes it. */
  sort: string;
  title: string;
  cell(row: Row): Child[];
}

const aside = (text: string) => element('span', {className: 'aside'}, text);

function changeCell(before: number, after: number, metric: Metric): Child[] {
  const className = ['less', '', 'more'][Math.sign(after - before) + 1];
  return [element('span', {className}, change(after - before, metric)), aside(relativeChange(before, after))];
}

export const reportColumns = ({metric}: Report): Column<Report['functions'][number]>[] => [
  {sort: 'self', title: 'Self', cell: row => [amount(row.self, metric), aside(percent(row.self, metric.total))]},
  {sort: 'total', title: 'Total', cell: row => [amount(row.total, metric), aside(percent(row.total, metric.total))]},
];

export const diffColumns = ({metric}: Diff): Column<Diff['functions'][number]>[] => [
  {sort: 'self_change', title: 'Self change', cell: row => changeCell(row.self_before, row.self_after, metric)},
  {sort: 'self', title: 'Self after', cell: row => [amount(row.self_after, metric)]},
  {sort: 'total_change', title: 'Total change', cell: row => changeCell(row.total_before, row.total_after, metric)},
  {sort: 'total', title: 'Total after', cell: row => [amount(row.total_after, metric)]},
];

/** The first rows of a report or a diff. The server sorts them, since only it has them all. */
export class FunctionTable {
  readonly element = box('functions');
  private reverse = false;
  private rows = ROWS_AT_A_TIME;

  constructor(private sort: string, private readonly reload: () => void) {}

  /** One row more than is shown tells whether there are more. */
  query(): Query {
    return {sort: this.sort, reverse: Number(this.reverse), top: this.rows + 1};
  }

  show<Row extends Frame>(rows: Row[], columns: Column<Row>[]): void {
    const focused = this.element.querySelector('button:focus')?.id;
    const more = element('button', {id: 'more-functions', onclick: () => {
      this.rows *= 2;
      this.reload();
    }}, 'Show more');
    const rowOf = (row: Row) => element('tr', {},
        element('th', {scope: 'row', title: `${nameOf(row)}\n${row.url || row.library}`},
            element('span', {className: 'name'}, nameOf(row)), aside(placeOf(row))),
        ...columns.map(column => element('td', {}, ...column.cell(row))));
    fill(this.element, rows.length > 0 && element('table', {ariaLabel: 'Functions'},
        element('thead', {}, element('tr', {}, this.header('name', 'Function'), ...columns.map(({sort, title}) => this.header(sort, title)))),
        element('tbody', {}, ...rows.slice(0, this.rows).map(rowOf))), rows.length > this.rows && more);
    if (focused) document.getElementById(focused)?.focus();
  }

  private header(sort: string, title: string): HTMLElement {
    const order = (sort === 'name') === this.reverse ? 'descending' : 'ascending';
    const button = element('button', {id: `sort-${sort}`, className: 'quiet', onclick: () => {
      this.reverse = sort === this.sort && !this.reverse;
      this.sort = sort;
      this.reload();
    }}, title);
    return element('th', {scope: 'col', className: `by-${sort}`, ariaSort: sort === this.sort ? order : null}, button);
  }
}
