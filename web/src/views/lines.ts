import type {Report} from '../api';
import {box, element, refill, setText} from '../dom';
import type {Loader, Loaders} from '../loader';
import {SourceFiles} from '../source_files';
import {selection, type Place} from '../state';
import {amount, percent} from '../words';
import {aside, functionRows} from './table';

const MOST_ROWS = 50;
/** The text is fetched only for the costliest files, since the server may have to download each. */
const MOST_FILES = 8;

/** The costliest lines of the whole selection, with their text. */
export class LineTable {
  readonly element = box('functions lines');
  private readonly loader: Loader;
  private readonly files: SourceFiles;

  constructor(loaders: Loaders) {
    this.loader = loaders.of(this.element);
    this.files = new SourceFiles(loaders.subject);
  }

  show(place: Place): void {
    this.loader.load('report', {...selection(place), group_by: 'line', search: place.search, top: MOST_ROWS}, report => this.draw(report));
  }

  private draw({groups = [], metric}: Report): void {
    const lines = groups.map(({function: frame, line, self, total}) => ({...frame, line, self, total}));
    const fetched = [...new Set(lines.filter(({line}) => line > 0).map(({url}) => url))].slice(0, MOST_FILES);
    const codeOf = ({url, line}: typeof lines[number]) => {
      const code = element('code');
      if (line > 0 && fetched.includes(url)) {
        void this.files.get(url).then(({lines: text, hasChanged}) => {
          code.classList.toggle('warned', Boolean(hasChanged));
          setText(code, code.title = hasChanged ? 'The file has changed since the recording.' : text[line - 1]?.trim() ?? '');
        });
      }
      return code;
    };
    const body = functionRows(lines, 'line', row =>
      [[codeOf(row)], ...[row.self, row.total].map(cost => [amount(cost, metric), aside(percent(cost, metric.total))])]);
    const headers = ['Function and line', 'Source', 'Self', 'Total'].map(title => element('th', {scope: 'col'}, title));
    refill(this.element, body.length > 0 && element('table', {ariaLabel: 'Lines'},
        element('thead', {}, element('tr', {}, ...headers)), element('tbody', {}, ...body)));
  }
}
