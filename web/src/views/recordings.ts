import {post, type Listing, type Recording, type Server} from '../api';
import {box, element, Problems, refill, setText} from '../dom';
import {linkTo, type Place} from '../state';
import {count, megabytes, ORIGINS, shortTitles, sizeOf, timeOf} from '../words';

function itemOf(recording: Recording, title = ''): HTMLLIElement {
  const notices = recording.diagnostics.filter(({severity}) => severity === 'warning').length;
  const origin = ORIGINS[recording.origin];
  return element('li', {id: `recording-${recording.id}`},
      element('a', {id: `open-${recording.id}`, className: 'card', href: linkTo({recording: recording.id})},
          box('heading', element('h3', {title: recording.title}, title), element('time', {className: 'detail'}, timeOf(recording))),
          box('detail', sizeOf(recording), origin && ` · ${origin}`),
          notices > 0 && box('detail warned', `⚠ ${count(notices, 'warning')}`)));
}

export class RecordingList {
  private readonly picker = element('input', {type: 'file', multiple: true, hidden: true});
  private readonly add = element('button', {onclick: () => this.picker.click()}, 'Open a file…');
  private readonly problems = new Problems();
  private readonly activity = element('p', {className: 'note activity', role: 'status'});
  private readonly coming = element('p', {className: 'detail', role: 'status', hidden: true}, 'Finishing a recording…');
  private readonly list = element('ul');
  private readonly empty = element('p', {className: 'detail'}, 'None yet. Press Record, or drop a profile anywhere on this page.');
  private readonly retention = element('p', {className: 'detail retention'});
  readonly element = element('section', {id: 'recordings'}, box('heading', element('h2', {}, 'Recordings'), this.add),
      this.picker, box('toasts', this.problems.element, this.activity), this.coming, this.list, this.empty, this.retention);
  private listed = '';

  constructor(private readonly server: Server, private readonly done: (made: Recording) => Promise<void>) {
    this.picker.onchange = async () => {
      await this.upload([...this.picker.files ?? []]);
      this.picker.value = '';
    };
    this.acceptDrops();
  }

  /** `oneIsComing` says that a recording has been stopped, and is not listed yet. */
  show(listing: Listing, place: Place, oneIsComing: boolean): void {
    const {recordings} = listing;
    const ids = recordings.map(({id}) => id).join();
    if (ids !== this.listed) {
      const titles = shortTitles(recordings.map(({title}) => title));
      refill(this.list, ...recordings.map((recording, i) => itemOf(recording, titles[i])));
      this.listed = ids;
    }
    for (const item of this.list.querySelectorAll('li')) {
      item.firstElementChild?.setAttribute('aria-current', String(item.id === `recording-${place.recording}`));
      item.classList.toggle('baseline', place.before !== place.recording && item.id === `recording-${place.before}`);
    }
    this.empty.hidden = recordings.length > 0 || oneIsComing;
    this.coming.hidden = !oneIsComing;
    setText(this.retention, recordings.length ? this.retentionOf(listing) : '');
  }

  private retentionOf({recordings, memory_bytes, next_to_go}: Listing): string {
    const {save_dir, max_memory_bytes, max_recordings} = this.server;
    const next = recordings.find(({id}) => id === next_to_go);
    if (!next) return `Saved in ${save_dir}. The newest ${count(max_recordings, 'recording')} are listed.`;
    return `${megabytes(memory_bytes)} in memory. At ${megabytes(max_memory_bytes)} or ` +
        `${count(max_recordings, 'recording')}, the oldest is dropped: the one from ${timeOf(next)}.` +
        (save_dir ? '' : ' All are lost when the server stops, unless it is started with --save-dir.');
  }

  private acceptDrops(): void {
    const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files') ?? false;
    const showDropZone = (shown: boolean) => document.body.classList.toggle('dropping', shown);
    document.ondragover = event => {
      if (showDropZone(hasFiles(event))) event.preventDefault();
    };
    document.ondragleave = event => {
      if (!event.relatedTarget) showDropZone(false);
    };
    document.ondrop = async event => {
      showDropZone(false);
      if (!hasFiles(event)) return;
      event.preventDefault();
      const folders = [...event.dataTransfer?.items ?? []].flatMap(item => item.webkitGetAsEntry()?.isDirectory ? item.getAsFile()?.name ?? [] : []);
      await this.upload([...event.dataTransfer?.files ?? []].filter(({name}) => !folders.includes(name)));
      for (const name of folders) this.problems.add(`${name} is a folder. Drop the profiles in it, or run stackwire open on a folder that perf wrote.`);
    };
  }

  private async upload(files: File[]): Promise<void> {
    await this.problems.during(async () => {
      for (const file of files) {
        setText(this.activity, `Reading ${file.name}…`);
        await this.uploadOne(file).catch((error: unknown) => this.problems.add(error));
      }
    });
    setText(this.activity, '');
  }

  private async uploadOne(file: File): Promise<void> {
    if (file.size > this.server.max_upload_bytes) {
      throw new Error(`${file.name} is larger than the limit of ${megabytes(this.server.max_upload_bytes)}. ` +
          (this.server.max_upload_bytes < this.server.max_memory_bytes ? 'Compress it with gzip' : 'Start the server with a larger --max-memory') +
          ', or name the file on the command line.');
    }
    await this.done(await post<Recording>('recordings', {name: file.name}, file));
  }
}
