import type {FunctionDetails, Subject} from '../api';
import {box, button, element, fill, refill} from '../dom';
import {SourceFiles} from '../source_files';
import {amount, lastPart} from '../words';

/** The number of context lines that are shown around lines with a cost. */
const CONTEXT_LINES = 4;

type Line = FunctionDetails['lines'][number];

function numbersAround(costly: number[], lineCount: number): number[] {
  const around = costly.flatMap(line => Array.from({length: 2 * CONTEXT_LINES + 1}, (_, i) => line - CONTEXT_LINES + i));
  return [...new Set([...costly, ...around.filter(line => line >= 1 && line <= lineCount)])].sort((a, b) => a - b);
}

function listing(lines: Line[], text: string[], {metric, line: start}: FunctionDetails): HTMLElement {
  const costs = new Map(lines.map(line => [line.line, line]));
  const most = lines.reduce((highest, {total}) => Math.max(highest, total), 1);
  const numbers = numbersAround([...costs.keys(), ...text.length && start > 0 ? [start] : []], text.length);
  const rows = numbers.map((number, place) => {
    const {self = 0, total = 0} = costs.get(number) ?? {};
    const cells = [total ? amount(total, metric) : '', self ? amount(self, metric) : '', number ? String(number) : '?'];
    const code = number ? text[number - 1] ?? '' : 'The line of these samples is not known.';
    const row = element('tr', {}, ...cells.map(cell => element('td', {}, cell)), element('td', {className: 'code'}, code));
    row.classList.toggle('after-gap', place > 0 && numbers[place - 1] !== number - 1);
    row.classList.toggle('hottest', total === most);
    row.style.setProperty('--heat', `${Math.round(45 * Math.max(total, 0) / most)}%`);
    return row;
  });
  const headers = ['Total', 'Self', 'Line', lastPart(lines[0]?.url ?? '')].map(title => element('th', {scope: 'col'}, title));
  return element('table', {ariaLabel: 'Source'}, element('thead', {}, element('tr', {}, ...headers)), element('tbody', {}, ...rows));
}

/** The cost of each line of a function, beside its source text if the server provides it. */
export class SourceView {
  readonly element = box('source');
  private readonly files: SourceFiles;
  private latest?: FunctionDetails;

  constructor(subject: Subject) {
    this.files = new SourceFiles(subject);
  }

  async show(details: FunctionDetails): Promise<void> {
    this.latest = details;
    const remark = (text: string) => element('p', {className: 'detail'}, text);
    const url = details.lines.find(({line}) => line > 0)?.url;
    if (!url) return fill(this.element, remark(details.total ? 'The recording has no lines for this function.' : 'Only the baseline has samples of it.'));
    // The previous function's lines must not stay under the new name while its file is loading.
    if (this.element.dataset.url !== url) fill(this.element);
    this.element.dataset.url = url;
    const {lines, problem, hasChanged} = await this.files.get(url);
    if (details !== this.latest) return;
    const scroller = box('listing', listing(details.lines.filter(line => line.url === url), lines, details));
    const retry = button('Try again', () => {
      this.files.forget(url);
      return this.show(details);
    }, 'read-source');
    refill(this.element, problem && box(hasChanged ? 'note warning' : 'row detail', element('span', {}, problem), retry),
        details.total_before !== undefined && remark('Line costs do not include the baseline.'), scroller);
    scroller.tabIndex = 0;
    scroller.scrollTop = (scroller.querySelector<HTMLElement>('.hottest')?.offsetTop ?? 0) - scroller.clientHeight / 2;
  }
}
