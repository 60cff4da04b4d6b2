import {get, type Diff, type Flame, type Query, type Recording, type Report} from './api';
import {box, element, Problems, setText} from './dom';
import {Filters} from './filters';
import {FlameView} from './flame';
import {describeBusy, describeMatches} from './flame_tree';
import {DIFF_COLUMNS, FunctionTable, reportColumns} from './table';

const TYPING_PAUSE_MS = 150;

/** Runs a load, and abandons the one before it, whose answer could otherwise arrive last. */
class Latest {
  private running?: AbortController;

  constructor(private readonly view: HTMLElement, private readonly problems: Problems) {}

  async run(load: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.running?.abort();
    const {signal} = this.running = new AbortController();
    this.view.ariaBusy = 'true';
    await this.problems.during(() => load(signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    }));
    if (!signal.aborted) this.view.ariaBusy = 'false';
  }
}

const legend = () => box('detail legend', element('span', {className: 'swatch less'}), 'less time',
    element('span', {className: 'swatch more'}), 'more time · a bar is as wide as before and after together');

/** The flame graph and the table of one recording or of two, with what narrows them. */
export class Analysis {
  readonly element: HTMLElement;
  private readonly problems = new Problems();
  private readonly search = element('input', {type: 'search', placeholder: 'Search functions', ariaLabel: 'Search functions'});
  private readonly filters = new Filters(() => this.reload(0));
  private readonly resetZoom = element('button', {hidden: true, onclick: () => this.loadFlame(0)}, 'Reset zoom');
  private readonly totals = element('span', {className: 'detail totals', role: 'status'}, 'Loading…');
  private readonly nothing = element('p', {className: 'nothing', hidden: true});
  private readonly flame = new FlameView(id => void this.loadFlame(id));
  private readonly table: FunctionTable;
  private readonly flameLoads = new Latest(this.flame.element, this.problems);
  private readonly tableLoads: Latest;
  private focus = 0;

  constructor(private readonly recording: Recording, private readonly before?: Recording) {
    this.table = new FunctionTable(before ? 'self_change' : 'self', () => void this.loadTable());
    this.tableLoads = new Latest(this.table.element, this.problems);
    this.element = box('analysis', box('row controls', this.search, this.filters.element, this.resetZoom, this.totals),
        this.problems.element, this.nothing, before && legend(), this.flame.element, this.table.element);
    let typing = 0;
    this.search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.reload(this.focus), TYPING_PAUSE_MS);
    };
    this.reload(0);
    this.offerFilters().catch((error: unknown) => {
      setText(this.totals, '');
      this.problems.add(error);
    });
  }

  private async offerFilters(): Promise<void> {
    const shown = this.before ? [this.before, this.recording] : [this.recording];
    this.filters.offer(await Promise.all(shown.map(({id}) => get<Report>(`recordings/${id}/report`, {top: 0}))));
  }

  private reload(focus: number): void {
    void this.loadFlame(focus);
    void this.loadTable();
  }

  private view<T>(name: string, query: Query, signal: AbortSignal): Promise<T> {
    return get<T>(`recordings/${this.recording.id}/${name}`,
        {...this.filters.query(), search: this.search.value, before: this.before?.id, ...query}, signal);
  }

  private loadFlame(focus: number): Promise<void> {
    this.focus = focus;
    return this.flameLoads.run(async signal => {
      const flame = await this.view<Flame>('flame', {focus}, signal);
      const empty = !flame.busy_us && !flame.busy_before_us;
      const filtered = Object.keys(this.filters.query()).length > 0;
      setText(this.nothing, filtered ? 'No busy time passes these filters. Choose “All” in one of them.' :
        'Nothing was busy in this recording. Record again while the program is working.');
      this.nothing.hidden = !empty;
      this.flame.element.hidden = empty;
      this.resetZoom.hidden = focus === 0;
      setText(this.totals, this.search.value ? describeMatches(flame) : describeBusy(flame));
      if (!empty) this.flame.show(flame);
    });
  }

  private loadTable(): Promise<void> {
    return this.tableLoads.run(async signal => {
      if (this.before) {
        this.table.show((await this.view<Diff>('diff', this.table.query(), signal)).functions, DIFF_COLUMNS);
        return;
      }
      const {threads, functions} = await this.view<Report>('report', this.table.query(), signal);
      this.table.show(functions, reportColumns(threads.reduce((sum, {busy_us}) => sum + busy_us, 0)));
    });
  }
}
