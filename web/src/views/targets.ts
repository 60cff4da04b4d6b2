import {post, type Recording, type Server, type Target} from '../api';
import {box, copyable, element, onSinglePress, Problems, setText} from '../dom';
import {currentPlace, goTo, linkTo} from '../state';
import {count, duration, shortTitles} from '../words';

const STATES: Record<string, string> = {
  attached: 'ready',
  awaited: 'waiting for the program',
  refused: 'cannot be recorded: see the terminal',
  gone: 'disconnected, waiting for it to reconnect',
  ended: 'exited',
};

type Action = 'start' | 'stop' | 'snapshot';

/** What the card says while a recording is open. It samples only while the program is attached. */
function recordingState(state: string): string {
  if (state === 'attached' || state === 'file') return 'recording';
  return state === 'ended' ? 'exited: press Stop to keep what was sampled' : STATES[state] ?? state;
}

/** Called after each action, with the recording that it made, if any. */
type Done = (made?: Recording) => Promise<void>;

class TargetCard {
  readonly element = element('li', {className: 'card target'});
  private readonly title = element('h3');
  private readonly where = element('span', {className: 'detail where'});
  private readonly state = box('detail state');
  private readonly record = element('button', {className: 'primary record'});
  private readonly snapshot = element('button', {className: 'snapshot'});
  private readonly rate = element('input', {type: 'number', min: '1', placeholder: 'auto', ariaLabel: 'Samples a second'});
  private readonly rateField = element('label', {className: 'rate'}, this.rate, 'Hz');
  private readonly progress = box('progress');
  private readonly address = copyable('DevTools address');
  private readonly watch = element('a', {className: 'detail'}, 'Watch');
  private readonly problems = new Problems();
  /** The request that this card has sent, until it is answered. */
  private pending?: Action;

  constructor(private target: Target, private readonly server: Server, private readonly done: Done) {
    Object.assign(this.rate, {value: server.has_fixed_rate ? server.rate : '', max: server.max_rate});
    this.snapshot.textContent = `Last ${duration(server.keep_us).replace('.0', '')}`;
    onSinglePress(this.snapshot, () => this.act('snapshot'));
    onSinglePress(this.record, () => this.act(this.nextAction()));
    this.watch.href = linkTo({target: target.id});
    this.element.append(box('heading', this.title, this.where), this.state,
        box('row', this.record, this.snapshot, this.rateField, this.progress, this.watch), this.problems.element,
        box('detail', 'For DevTools, paste this into Chrome’s address bar:'), this.address.element);
  }

  /** `hasNamesake` says that another target has the same title. */
  name(title: string, {url}: Target, hasNamesake: boolean): void {
    setText(this.title, title);
    const pid = /^process:\/\/(\d+)/.exec(url)?.[1];
    setText(this.where, pid ? `pid ${pid}` : hasNamesake ? url : '');
  }

  show(target: Target): void {
    this.target = target;
    const {recording, state} = target;
    this.title.title = target.title;
    const stopping = target.stopping || this.pending === 'stop' || this.pending === 'snapshot';
    const starting = this.pending === 'start' && !recording;
    const status = stopping ? 'collecting the samples…' : starting ? 'starting…' : recording ? recordingState(state) : STATES[state] ?? state;
    setText(this.state, `${target.runtime} · ${status}`);
    this.state.dataset.state = stopping || starting ? 'awaited' : status === 'recording' ? status : state;
    const stopped = target.stopping || this.pending === 'stop';
    setText(this.record, stopped ? 'Stopping…' : {start: 'Record', stop: 'Stop', snapshot: 'Open'}[this.nextAction()]);
    this.record.classList.toggle('stop', recording !== null || stopped);
    this.record.disabled = state === 'ended' && !recording && !stopped;
    // `disabled` is avoided, because the button would lose the keyboard focus.
    this.record.ariaDisabled = String(stopping || this.pending !== undefined);
    const idle = state !== 'file' && recording === null && !stopped;
    // With --keep the sources sample all the time, at the server's rate.
    this.rateField.hidden = !idle || this.server.keep_us > 0;
    this.snapshot.hidden = !idle || !this.server.keep_us;
    const elapsed = recording && state !== 'ended' ? `${duration(recording.elapsed_us)} · ` : '';
    setText(this.progress, recording ? elapsed + count(recording.samples, 'sample') : '');
    this.watch.hidden = !recording || currentPlace().target === target.id;
    if (this.address.input.value !== target.devtools_url) this.address.input.value = target.devtools_url;
  }

  private nextAction(): Action {
    if (this.target.recording) return 'stop';
    return this.target.state === 'file' ? 'snapshot' : 'start';
  }

  async act(action: Action): Promise<void> {
    if (this.pending || this.target.stopping || (action === 'start' && !this.rate.reportValidity())) return;
    this.pending = action;
    this.show(this.target);
    await this.problems.during(async () => {
      const starts = action === 'start';
      const made = await post<Recording>(`targets/${this.target.id}/${action}`, starts && this.rate.value ? {rate: this.rate.valueAsNumber} : {});
      if (starts) goTo({target: this.target.id});
      await this.done(starts ? undefined : made);
    });
    this.pending = undefined;
    this.show(this.target);
  }
}

export class TargetList {
  private readonly list = element('ul');
  readonly element = element('section', {id: 'targets'}, element('h2', {}, 'Targets'), this.list);
  private readonly cards = new Map<string, TargetCard>();

  constructor(private readonly server: Server, private readonly done: Done) {}

  show(targets: Target[]): void {
    for (const [id, card] of this.cards) {
      if (targets.some(target => target.id === id)) continue;
      card.element.remove();
      this.cards.delete(id);
    }
    const titles = shortTitles(targets.map(({title}) => title));
    targets.forEach((target, place) => {
      const card = this.cards.get(target.id) ?? new TargetCard(target, this.server, this.done);
      if (!this.cards.has(target.id)) this.list.insertBefore(card.element, this.list.children[place] ?? null);
      this.cards.set(target.id, card);
      card.name(titles[place] ?? '', target, targets.some(other => other !== target && other.title === target.title));
      card.show(target);
    });
  }

  stop(id: string): void {
    void this.cards.get(id)?.act('stop');
  }
}
