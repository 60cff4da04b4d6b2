import type {Report, Subject} from '../api';
import {box, element, fill, messageOf} from '../dom';
import {amount, lastPart} from '../words';

/** Lines without cost are shown this far around those that have some. */
const CONTEXT_LINES = 4;
const MOST_LETTERS = 400;

type Line = NonNullable<Report['lines']>[number];

function numbersAround(costly: number[], lineCount: number): number[] {
  const around = costly.flatMap(line => Array.from({length: 2 * CONTEXT_LINES + 1}, (_, i) => line - CONTEXT_LINES + i));
  return [...new Set([...costly, ...around.filter(line => line >= 1 && line <= lineCount)])].sort((a, b) => a - b);
}

function listing(lines: Line[], text: string[], start: number, {metric}: Report): HTMLElement {
  const costs = new Map(lines.map(line => [line.line, line]));
  const most = lines.reduce((highest, {total}) => Math.max(highest, total), 1);
  const numbers = numbersAround([...costs.keys(), ...text.length && start > 0 ? [start] : []], text.length);
  const rows = numbers.map((number, place) => {
    const {self = 0, total = 0} = costs.get(number) ?? {};
    const cells = [total ? amount(total, metric) : '', self ? amount(self, metric) : '', number ? String(number) : '?'];
    const code = number ? text[number - 1]?.slice(0, MOST_LETTERS) ?? '' : 'The line of these samples is not known.';
    const row = element('tr', {}, ...cells.map(cell => element('td', {}, cell)), element('td', {className: 'code'}, code));
    row.classList.toggle('after-gap', place > 0 && numbers[place - 1] !== number - 1);
    row.classList.toggle('hottest', total === most);
    row.style.setProperty('--heat', `${Math.round(45 * Math.max(total, 0) / most)}%`);
    return row;
  });
  const headers = ['Total', 'Self', 'Line', lastPart(lines[0]?.url ?? '')].map(title => element('th', {scope: 'col'}, title));
  return element('table', {ariaLabel: 'Source'}, element('thead', {}, element('tr', {}, ...headers)), element('tbody', {}, ...rows));
}

/** The cost of each line of a function, beside its text where the server may give that. */
export class SourceView {
  readonly element = box('source');
  private file?: {url: string, text: Promise<{lines: string[], problem?: string}>};
  private latest?: Report;

  constructor(private readonly subject: Subject) {}

  /** `start` is the line on which the function begins, or 0. */
  async show(report: Report, start: number): Promise<void> {
    this.latest = report;
    const url = report.lines?.find(({line}) => line > 0)?.url;
    if (!url) return fill(this.element, element('p', {className: 'detail'}, 'The recording has no lines for this function.'));
    if (url !== this.file?.url) {
      this.file = {url, text: this.subject.ask('source', {url}).then(
          ({text}) => ({lines: text.split(/\r?\n/)}), (error: unknown) => ({lines: [], problem: messageOf(error)}))};
    }
    const {lines, problem} = await this.file.text;
    if (report !== this.latest) return;
    const scroller = box('listing', listing(report.lines?.filter(line => line.url === url) ?? [], lines, start, report));
    fill(this.element, problem && element('p', {className: 'detail'}, problem), scroller);
    scroller.tabIndex = 0;
    scroller.scrollTop = (scroller.querySelector<HTMLElement>('.hottest')?.offsetTop ?? 0) - scroller.clientHeight / 2;
  }
}
