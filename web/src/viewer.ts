import {Analysis} from './analysis';
import {apiUrl, request, type Recording, type Server} from './api';
import {box, element, fill, onSinglePress, Problems} from './dom';
import {openInPerfetto} from './perfetto';
import {goTo, type Place} from './place';
import {noticesOf, shortTitle, sizeOf, timeOf} from './words';

const FORMAT_USES: Record<string, string> = {
  devtools: 'Chrome DevTools trace',
  perfetto: 'Perfetto trace',
  cpuprofile: 'cpuprofile, for VS Code',
  pprof: 'pprof',
  folded: 'Folded stacks',
  speedscope: 'speedscope',
  svg: 'Flame graph, as SVG',
};

const labelOf = (recording: Recording) => `${shortTitle(recording.title)}, ${timeOf(recording)}`;

const advice = (title: string, text: string) => box('advice', element('h2', {}, title), element('p', {}, text));

function downloadMenu({id}: Recording, formats: string[]): HTMLElement {
  const summary = element('summary', {className: 'button'}, 'Download');
  const links = formats.map(format =>
    element('a', {href: apiUrl(`recordings/${id}/download`, {format}), download: ''}, FORMAT_USES[format] ?? format));
  const choices = box('choices', ...links);
  const menu = element('details', {className: 'menu'}, summary, choices);
  const close = () => {
    menu.open = false;
    summary.focus();
  };
  choices.onclick = close;
  menu.onkeydown = ({key}) => {
    if (key === 'Escape') close();
  };
  menu.addEventListener('focusout', ({relatedTarget}) => {
    if (!menu.contains(relatedTarget as Node | null) && !menu.matches(':hover')) menu.open = false;
  });
  return menu;
}

/** The main part of the page: the chosen recording, or what to do if there is none. */
export class Viewer {
  readonly element = element('main');
  private readonly compare = element('select', {ariaLabel: 'Compare with'});
  private shown = '';
  private offered = '';

  constructor(private readonly server: Server, private readonly changed: () => Promise<void>) {}

  show(recordings: Recording[], place: Place): void {
    const recording = recordings.find(({id}) => id === place.id);
    const before = recordings.find(({id}) => id === place.before);
    const state = [Boolean(place.id), recordings.length > 0, recording?.id, before?.id].join();
    if (recording) this.offerComparisons(recordings, recording, before);
    if (state === this.shown) return;
    this.shown = state;
    document.title = recording ? `${recording.title} – stackwire` : 'stackwire';
    if (recording) {
      this.showRecording(recording, before);
    } else if (place.id) {
      fill(this.element, advice('This recording is no longer kept',
          'It was deleted or dropped to make room, or the server has restarted without --save-dir. Choose another, or record again.'));
    } else {
      fill(this.element, recordings.length ? advice('Choose a recording', 'Its flame graph and its functions appear here.') :
        advice('See where the time goes', 'Press Record on a target, do the thing that is slow, and press Stop. Or drop a profile anywhere on this page.'));
    }
  }

  private offerComparisons(recordings: Recording[], recording: Recording, before?: Recording): void {
    const others = recordings.filter(other => other !== recording);
    const state = [before?.id, ...others.map(({id}) => id)].join();
    this.compare.onchange = () => goTo({id: recording.id, before: this.compare.value});
    this.compare.hidden = others.length === 0;
    if (state === this.offered) return;
    this.offered = state;
    fill(this.compare, new Option(before ? 'Stop comparing' : 'Compare with…', ''),
        ...others.map(other => new Option(labelOf(other), other.id, false, other === before)));
  }

  private showRecording(recording: Recording, before?: Recording): void {
    const problems = new Problems();
    const button = (label: string, action: () => Promise<void>) => {
      const made = element('button', {}, label);
      onSinglePress(made, () => problems.during(action));
      return made;
    };
    const own = noticesOf(recording);
    const earlier = before ? noticesOf(before) : [];
    const notices = [...own.map(notice => earlier.includes(notice) ? `Both: ${notice}` : notice),
      ...earlier.filter(notice => !own.includes(notice)).map(notice => `Before: ${notice}`)];
    const wasComparing = document.activeElement === this.compare;
    fill(this.element,
        box('heading title',
            box('', element('h2', {title: recording.title}, shortTitle(recording.title)),
                box('detail', `${timeOf(recording)} · ${recording.format} · ${sizeOf(recording)}`),
                before && box('detail', `Compared with ${labelOf(before)} · ${sizeOf(before)}`)),
            box('row actions', this.compare, downloadMenu(recording, this.server.formats),
                button('Open in Perfetto', () => openInPerfetto(this.server.perfetto_url, recording)),
                button('Delete', () => this.remove(recording)))),
        problems.element, box('notes', ...notices.map(notice => box('note warning', notice))),
        new Analysis(recording, before).element);
    if (wasComparing) this.compare.focus();
  }

  private async remove(recording: Recording): Promise<void> {
    if (!confirm(`Delete the recording of ${timeOf(recording)}${recording.file ? ` and its file ${recording.file}` : ''}?`)) return;
    await request(`recordings/${recording.id}`, {}, {method: 'DELETE'});
    goTo({});
    await this.changed();
  }
}
