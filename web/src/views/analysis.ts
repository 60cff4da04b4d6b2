import type {Choices, Subject} from '../api';
import {box, button, element} from '../dom';
import {Loaders, type Loader} from '../loader';
import {currentPlace, update, type Place} from '../state';
import {Filters} from './filters';
import {FlameView} from './flame';
import {FunctionView} from './function';
import {FunctionTable} from './table';
import {TimelineView} from './timeline';
import {WaitTable} from './waits';

/** All the views of one recording, or of two. */
export class Analysis {
  readonly element: HTMLElement;
  private readonly filters = new Filters();
  private readonly tabs = {'': button('Functions', () => update({tab: ''})), waits: button('Waits', () => update({tab: 'waits'}))};
  private readonly tabRow = box('row tabs', ...Object.values(this.tabs));
  private readonly views: {element: HTMLElement, show(place: Place): void}[];
  private readonly functions: FunctionTable;
  private readonly waits: WaitTable;
  /** For the menus: the recording's own, and its baseline's. */
  private readonly choiceLoaders: Loader[];
  private readonly choices: Choices[] = [];
  private readonly canListWaits: boolean;

  constructor(subject: Subject, before?: Subject) {
    const problem = element('div', {className: 'note error', role: 'alert'});
    const loaders = new Loaders(subject, problem);
    this.views = [new TimelineView(loaders), new FlameView(loaders), new FunctionView(loaders)];
    this.canListWaits = !subject.isExported;
    this.functions = new FunctionTable(loaders);
    this.waits = new WaitTable(loaders);
    // When these fail the views do too, and say why.
    this.choiceLoaders = (before ? [subject, before] : [subject]).map(each => new Loaders(each, box('')).of(box('')));
    this.element = box('analysis', this.filters.element, problem, ...this.views.map(view => view.element),
        this.tabRow, this.functions.element, this.waits.element);
  }

  show(place: Place): void {
    for (const view of this.views) view.show(place);
    this.choiceLoaders.forEach((loader, side) => loader.load('choices', {}, choices => {
      this.choices[side] = choices;
      this.show(currentPlace());
    }));
    this.filters.show(place, this.choices);
    const hasWaits = this.canListWaits && (this.choices[0]?.metrics.some(({name}) => name === 'wait') ?? false);
    const showsWaits = hasWaits && place.tab === 'waits';
    this.tabRow.hidden = !hasWaits;
    for (const [name, tab] of Object.entries(this.tabs)) tab.ariaPressed = String(showsWaits === (name === 'waits'));
    this.functions.element.hidden = showsWaits;
    this.waits.element.hidden = !showsWaits;
    (showsWaits ? this.waits : this.functions).show(place);
  }
}
