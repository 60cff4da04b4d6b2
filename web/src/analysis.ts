import {get, type Diff, type Flame, type Query, type Recording, type Report} from './api';
import {box, element, fill, Problems, setText} from './dom';
import {Filters} from './filters';
import {FlameView} from './flame';
import {describeTotal, describeMatches} from './flame_tree';
import {diffColumns, FunctionTable, reportColumns} from './table';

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

const legend = () => box('detail legend', element('span', {className: 'swatch less'}), 'less',
    element('span', {className: 'swatch more'}), 'more · a bar is as wide as before and after together');

/** The flame graph and the table of one recording or of two, with what narrows them. */
export class Analysis {
  readonly element: HTMLElement;
  private readonly problems = new Problems();
  private readonly search = element('input', {type: 'search', placeholder: 'Search functions', ariaLabel: 'Search functions'});
  private readonly metrics = element('select', {ariaLabel: 'Metric', hidden: true, onchange: () => this.showMetric()});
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
    this.element = box('analysis', box('row controls', this.search, this.metrics, this.filters.element, this.resetZoom, this.totals),
        this.problems.element, this.nothing, before && legend(), this.flame.element, this.table.element);
    let typing = 0;
    this.search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.reload(this.focus), TYPING_PAUSE_MS);
    };
    this.showMetric();
  }

  /** Which threads and tags have any cost depends on the metric, so the filters are offered anew. */
  private showMetric(): void {
    this.filters.offer([]);
    this.reload(0);
    this.offerChoices().catch((error: unknown) => {
      setText(this.totals, '');
      this.problems.add(error);
    });
  }

  private async offerChoices(): Promise<void> {
    const shown = this.before ? [this.before, this.recording] : [this.recording];
    const metric = this.metrics.value;
    const reports = await Promise.all(shown.map(({id}) => get<Report>(`recordings/${id}/report`, {top: 0, metric})));
    if (metric !== this.metrics.value) return;
    this.filters.offer(reports);
    const latest = reports.at(-1) as Report;
    const shared = latest.metrics.filter(({name}) => reports.every(({metrics}) => metrics.some(other => other.name === name)));
    if (metric || shared.length < 2) return;
    fill(this.metrics, ...shared.map(({name}) => new Option(name, name, false, name === latest.metric.name)));
    this.metrics.hidden = false;
  }

  private reload(focus: number): void {
    void this.loadFlame(focus);
    void this.loadTable();
  }

  private view<T>(name: string, query: Query, signal: AbortSignal): Promise<T> {
    return get<T>(`recordings/${this.recording.id}/${name}`,
        {...this.filters.query(), metric: this.metrics.value, search: this.search.value, before: this.before?.id, ...query}, signal);
  }

  private loadFlame(focus: number): Promise<void> {
    this.focus = focus;
    return this.flameLoads.run(async signal => {
      const flame = await this.view<Flame>('flame', {focus}, signal);
      const empty = !flame.busy && !flame.busy_before;
      const filtered = Object.keys(this.filters.query()).length > 0;
      setText(this.nothing, filtered ? 'Nothing passes these filters. Choose “All” in one of them.' :
        flame.metric.name !== 'cpu' ? `This recording has no ${flame.metric.name}.` :
        'Nothing was busy in this recording. Record again while the program is working.');
      this.nothing.hidden = !empty;
      this.flame.element.hidden = empty;
      this.resetZoom.hidden = focus === 0;
      setText(this.totals, this.search.value ? describeMatches(flame) : describeTotal(flame));
      if (!empty) this.flame.show(flame);
    });
  }

  private loadTable(): Promise<void> {
    return this.tableLoads.run(async signal => {
      if (this.before) {
        const diff = await this.view<Diff>('diff', this.table.query(), signal);
        this.table.show(diff.functions, diffColumns(diff));
        return;
      }
      const report = await this.view<Report>('report', this.table.query(), signal);
      this.table.show(report.functions, reportColumns(report));
    });
  }
}
