import {isRefusal, NOT_FOUND, NOT_RECORDING, Unreachable, type Answers, type Query, type Subject} from './api';
import {messageOf, setText} from './dom';

const GROWTH_PAUSE_MS = 700;
/** A view is dimmed only once it has been out of date for this long, so that a quick answer does not make it flicker. */
const PATIENCE_MS = 300;

/** Keeps one view in sync with its query. A view whose load has failed is hidden, because its numbers belong to another query. */
export class Loader {
  private running?: AbortController;
  private asked = '';
  private shown = '';
  private staleAt = Infinity;
  private dimming = 0;
  /** Why the last load failed. An unreachable server is left to the page's banner. */
  problem = '';

  constructor(private readonly subject: Subject, private readonly view: HTMLElement, private readonly settled: () => void) {}

  /**
   * Skips a repeated query, unless the recording has grown. It cancels an earlier load, whose response could arrive last.
   * `notFound` is called if the recording lacks what the query names.
   */
  load<View extends keyof Answers>(name: View, query: Query, show: (answer: Answers[View]) => void, notFound?: () => void): void {
    const asked = JSON.stringify([name, query]);
    if (asked === this.asked && Date.now() < this.staleAt) return;
    if (asked !== this.asked && this.view.ariaBusy !== 'true') {
      this.view.ariaBusy = 'true';
      this.dimming = setTimeout(() => this.view.classList.add('slow'), PATIENCE_MS);
    }
    this.asked = asked;
    this.staleAt = Infinity;
    this.running?.abort();
    const {signal} = this.running = new AbortController();
    const finish = (error?: unknown) => {
      if (!signal.aborted && isRefusal(error, NOT_FOUND)) notFound?.();
      if (signal.aborted) return;
      // Between Stop and the archived recording there is nothing to query, and the view is still correct.
      const hasStopped = this.subject.grows && isRefusal(error, NOT_RECORDING);
      this.problem = !error || hasStopped || error instanceof Unreachable ? '' : messageOf(error);
      if (this.subject.grows || error instanceof Unreachable) this.staleAt = Date.now() + GROWTH_PAUSE_MS;
      this.view.classList.toggle('failed', hasStopped ? asked !== this.shown : Boolean(error));
      clearTimeout(this.dimming);
      this.view.classList.remove('slow');
      this.view.ariaBusy = 'false';
      this.settled();
    };
    this.subject.ask(name, query, signal).then(answer => {
      if (signal.aborted) return;
      this.view.classList.remove('failed');
      this.shown = asked;
      show(answer);
    }).then(() => finish(), finish);
  }
}

/** The loaders of one recording. They usually fail together, so each cause is shown only once. */
export class Loaders {
  private readonly all: Loader[] = [];

  constructor(readonly subject: Subject, private readonly note: HTMLElement) {}

  of(view: HTMLElement, subject = this.subject): Loader {
    const loader = new Loader(subject, view, () => setText(this.note, this.all.find(({problem}) => problem)?.problem ?? ''));
    this.all.push(loader);
    return loader;
  }
}
