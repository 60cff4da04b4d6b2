import {get, type Listing, type Recording, type Server, type Target} from './api';
import {box, element, messageOf, setText} from './dom';
import {currentPlace, goTo} from './place';
import {RecordingList} from './recordings';
import {TargetList} from './targets';
import {Viewer} from './viewer';
import './base.css';
import './layout.css';
import './analysis.css';

const POLL_MS = {recording: 250, idle: 1000};

const connection = element('div', {className: 'note error connection', role: 'alert'});

class App {
  private readonly targets: TargetList;
  private readonly recordings: RecordingList;
  private readonly viewer: Viewer;
  private listing: Listing = {recordings: [], memory_bytes: 0, next_to_go: null};
  private polls = 0;
  private nextPoll = 0;

  constructor(server: Server) {
    const done = (made?: Recording) => this.refresh(made);
    this.targets = new TargetList(server, done);
    this.recordings = new RecordingList(server, done);
    this.viewer = new Viewer(server, done);
    const brand = box('brand', element('h1', {}, 'stackwire'), element('span', {className: 'detail'}, server.version));
    document.body.append(box('app', element('aside', {}, brand, this.targets.element, this.recordings.element), this.viewer.element));
    addEventListener('hashchange', () => {
      this.show();
      this.viewer.element.scrollIntoView();  // On a phone it lies below the lists.
    });
  }

  /** Asks the server now and from now on. A recording that was just made is opened. */
  async refresh(made?: Recording): Promise<void> {
    clearTimeout(this.nextPoll);
    const poll = ++this.polls;
    let pause = POLL_MS.idle;
    try {
      const [{targets}, listing] = await Promise.all([get<{targets: Target[]}>('targets'), get<Listing>('recordings')]);
      if (poll !== this.polls) return;
      setText(connection, '');
      this.listing = listing;
      this.targets.show(targets);
      if (made) goTo({id: made.id});
      this.show();
      if (targets.some(({recording}) => recording)) pause = POLL_MS.recording;
    } catch (error) {
      setText(connection, messageOf(error));
    }
    if (poll === this.polls) this.nextPoll = setTimeout(() => void this.refresh(), pause);
  }

  private show(): void {
    const place = currentPlace();
    this.recordings.show(this.listing, place);
    this.viewer.show(this.listing.recordings, place);
  }
}

document.body.append(connection);
try {
  await new App(await get<Server>('server')).refresh();
} catch (error) {
  setText(connection, `${messageOf(error)} Then reload this page.`);
}
