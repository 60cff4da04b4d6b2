// The page when a server hosts it: it lists targets and recordings, and polls for changes to them.
import {get, type Listing, type Recording, type Server, type Target} from './api';
import {box, element, messageOf, setText} from './dom';
import {currentPlace, goTo, onPlaceChange, update} from './state';
import {RecordingList} from './views/recordings';
import {TargetList} from './views/targets';
import {Viewer} from './views/viewer';

const POLL_MS = {recording: 250, idle: 1000};

const connection = element('div', {className: 'note error connection', role: 'alert'});

/** The parts of the page, which are built for one set of server options. */
class Layout {
  readonly element: HTMLElement;
  readonly targets: TargetList;
  readonly recordings: RecordingList;
  readonly viewer: Viewer;

  constructor(readonly server: Server, done: (made?: Recording) => Promise<void>) {
    this.targets = new TargetList(server, done);
    this.recordings = new RecordingList(server, done);
    this.viewer = new Viewer(server, done, id => this.targets.stop(id));
    const brand = box('brand', element('h1', {}, 'stackwire'), element('span', {className: 'detail'}, server.version));
    this.element = box('app', element('aside', {}, brand, this.targets.element, this.recordings.element), this.viewer.element);
  }
}

export class App {
  private layout?: Layout;
  private listing: Listing = {recordings: [], memory_bytes: 0, next_to_go: null};
  private targets: Target[] = [];
  private stopping = false;
  private polls = 0;
  private nextPoll = 0;

  constructor() {
    document.body.append(connection);
    onPlaceChange(() => this.show());
  }

  /** Polls the server now, and again after each pause. `made` is a new recording to open. */
  async refresh(made?: Recording): Promise<void> {
    clearTimeout(this.nextPoll);
    const poll = ++this.polls;
    let pause = POLL_MS.idle;
    try {
      // Targets are fetched first, so that a target that has finished stopping has its recording in the listing.
      const [server, {targets}] = await Promise.all([get<Server>('server'), get<{targets: Target[]}>('targets')]);
      const listing = await get<Listing>('recordings');
      if (poll !== this.polls) return;
      setText(connection, '');
      this.listing = listing;
      this.targets = targets;
      this.stopping = targets.some(({stopping}) => stopping);
      this.layoutFor(server);
      this.open(made);
      this.show();
      if (this.stopping || targets.some(({recording}) => recording)) pause = POLL_MS.recording;
    } catch (error) {
      setText(connection, messageOf(error));
    }
    if (poll === this.polls) this.nextPoll = setTimeout(() => void this.refresh(), pause);
  }

  /** A finished recording replaces its live target in the same view. `stackwire open` asks for the newest recording. */
  private open(made?: Recording): void {
    const {target, recording, before} = currentPlace();
    const watched = this.targets.find(({id}) => id === target);
    const [newest] = this.listing.recordings;
    const grown = this.listing.recordings.find(({id}) => id === watched?.last_kept);
    if (grown) update({recording: grown.id, target: '', before: before === target ? grown.id : before}, true);
    if (recording === 'newest' && newest) update({recording: newest.id}, true);
    if (made && made.id !== currentPlace().recording) goTo({recording: made.id});
  }

  /** The server may have been restarted with other options while the page was open. */
  private layoutFor(server: Server): void {
    if (this.layout && JSON.stringify(this.layout.server) === JSON.stringify(server)) return;
    this.layout?.element.remove();
    this.layout = new Layout(server, made => this.refresh(made));
    document.body.append(this.layout.element);
  }

  private show(): void {
    const place = currentPlace();
    this.layout?.targets.show(this.targets);
    this.layout?.recordings.show(this.listing, place, this.stopping);
    this.layout?.viewer.show(this.listing.recordings, this.targets, place);
  }
}
