import type {Query, Report} from './api';
import {box, element, fill} from './dom';
import {amount} from './words';

type Choice = [label: string, query: Query];

function threadChoices({threads, metric}: Report): Choice[] {
  const several = new Set(threads.map(({pid}) => pid)).size > 1;
  return threads.filter(({total}) => total > 0).sort((a, b) => b.total - a.total).map(
      ({pid, tid, process, name, total}) =>
        [`${several ? `${process || pid}: ` : ''}${name || `Thread ${tid}`} (${amount(total, metric)})`, {pid, tid}]);
}

/** Ids differ from run to run, so two recordings are filtered by the names of their threads. */
function namedChoices(parameter: string, names: string[]): Choice[] {
  return [...new Set(names)].filter(Boolean).sort().map(name => [name, {[parameter]: name}]);
}

/** The menus that narrow a view to one thread or tag. */
export class Filters {
  readonly element = box('filters');
  private chosen: (() => Query | undefined)[] = [];

  constructor(private readonly changed: () => void) {}

  /** Takes the whole report of each recording in view. */
  offer(reports: Report[]): void {
    const [only, another] = reports;
    const threads = only && !another ? threadChoices(only) :
      namedChoices('thread', reports.flatMap(report => report.threads.map(({name}) => name)));
    const tags = (kind: 'vm' | 'user') => namedChoices(`${kind}_tag`, reports.flatMap(report => Object.keys(report.tags[kind])));
    this.chosen = [];
    fill(this.element, threads.length > 1 && this.menu('Thread', 'All threads', threads),
        this.menu('VM tag', 'All VM tags', tags('vm')), this.menu('User tag', 'All user tags', tags('user')));
  }

  query(): Query {
    return Object.assign({}, ...this.chosen.map(choice => choice())) as Query;
  }

  private menu(name: string, all: string, choices: Choice[]): HTMLElement | undefined {
    if (choices.length === 0) return undefined;
    const menu = element('select', {ariaLabel: name, onchange: this.changed},
        new Option(all), ...choices.map(([label]) => new Option(label)));
    this.chosen.push(() => choices[menu.selectedIndex - 1]?.[1]);
    return menu;
  }
}
