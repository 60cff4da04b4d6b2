import {request, served, type Diagnostic, type Recording, type Server, type Target} from '../api';
import {box, button, element, fill, onSinglePress, Problems, setText} from '../dom';
import {goTo, NO_BASELINE, update, type Place} from '../state';
import {shortTitle, shortTitles, sizeOf, timeOf} from '../words';
import {Analysis} from './analysis';
import {ExportMenu} from './export_menu';

function labelsOf(recordings: Recording[]): Map<Recording, string> {
  const titles = shortTitles(recordings.map(({title}) => title));
  return new Map(recordings.map((recording, i) => [recording, `${titles[i]}, ${timeOf(recording)}`]));
}

function progressOf({recording, state}: Target): string {
  if (!recording) return 'Stopped. Collecting the last samples…';
  if (state === 'ended') return 'The program has exited. Press Stop to keep what was sampled.';
  return state === 'attached' || state === 'file' ? 'Recording. This grows until you press Stop.' : 'The program is disconnected. Recording continues when it reconnects.';
}

const advice = (title: string, text: string) => box('advice', element('h2', {}, title), element('p', {}, text));

export const notes = (notices: Diagnostic[]) =>
  box('notes', ...notices.map(({severity, text}) => box(severity === 'warning' ? 'note warning' : 'note', text)));

export const titleBlock = (title: string, ...details: (string | undefined)[]) =>
  box('', element('h2', {title}, shortTitle(title)), ...details.map(detail => detail && box('detail', detail)));

/** On a phone the lists lie below the graph. */
const toLists = () => element('button', {className: 'on-phone', onclick: () => document.querySelector('aside')?.scrollIntoView()}, 'Recordings ↓');

/** The diagnostics of both recordings. One that they share is shown once. */
function noticesOfBoth(recording: Recording, before?: Recording): Diagnostic[] {
  const own = recording.diagnostics;
  const earlier = before?.diagnostics ?? [];
  const isIn = (others: Diagnostic[], notice: Diagnostic) => others.some(({text}) => text === notice.text);
  const prefixed = (prefix: string, notice: Diagnostic) => ({...notice, text: `${prefix}: ${notice.text}`});
  return [...own.map(notice => isIn(earlier, notice) ? prefixed('Both', notice) : notice),
    ...earlier.filter(notice => !isIn(own, notice)).map(notice => prefixed('Before', notice))];
}

function adviceFor(place: Place, hasRecordings: boolean): HTMLElement {
  if (place.recording) {
    return advice('This recording is no longer kept',
        'It was deleted or dropped to make room, or the server has restarted without --save-dir. Choose another, or record again.');
  }
  return hasRecordings ? advice('Choose a recording', 'Its timeline, flame graph and functions appear here.') :
    advice('See where the time goes', 'Press Record on a target, do the thing that is slow, and press Stop. Or drop a profile anywhere on this page.');
}

/** The main part of the page: the chosen recording, or what to do if there is none. */
export class Viewer {
  readonly element = element('main');
  /** A thread's id means nothing in another recording. */
  private readonly compare: HTMLSelectElement =
    element('select', {ariaLabel: 'Compare with', onchange: () => update({...NO_BASELINE, before: this.compare.value, thread_id: []})});
  private readonly progress = box('detail');
  private readonly stopButton = element('button', {className: 'primary stop on-phone'}, 'Stop');
  private parts: {show(place: Place): void}[] = [];
  private shown = '';
  private offered = '';

  constructor(private readonly server: Server, private readonly changed: () => Promise<void>, private readonly stop: (target: string) => void) {}

  show(recordings: Recording[], targets: Target[], place: Place): void {
    const live = targets.find(({id, recording, stopping}) => id === place.target && (recording || stopping));
    if (live) setText(this.progress, progressOf(live));
    this.stopButton.hidden = !live?.recording;
    const recording = recordings.find(({id}) => id === place.recording);
    const isOwnBaseline = place.before === (place.recording || place.target);
    const before = recordings.find(({id}) => id === place.before && !isOwnBaseline);
    const lostBaseline = place.before !== '' && !before && !isOwnBaseline;
    if (recording) this.offerComparisons(recordings, recording, before);
    const state = [Boolean(place.recording), !recording && !live && recordings.length > 0, recording?.id, live?.id, before?.id, lostBaseline].join();
    if (state !== this.shown) {
      this.shown = state;
      this.parts = [];
      document.title = [(recording ?? live)?.title, 'stackwire'].filter(Boolean).join(' – ');
      if (recording) this.showRecording(recording, before, lostBaseline, labelsOf(recordings));
      else if (live) this.showLive(live);
      else fill(this.element, adviceFor(place, recordings.length > 0));
    }
    for (const part of this.parts) part.show(lostBaseline ? {...place, ...NO_BASELINE} : place);
  }

  private offerComparisons(recordings: Recording[], recording: Recording, before?: Recording): void {
    const others = recordings.filter(other => other !== recording);
    const state = [before?.id, ...others.map(({id}) => id)].join();
    this.compare.hidden = others.length === 0;
    if (state === this.offered) return;
    this.offered = state;
    const labels = labelsOf(recordings);
    fill(this.compare, new Option(before ? 'Stop comparing' : 'Compare with…', ''),
        ...others.map(other => new Option(labels.get(other), other.id, false, other === before)));
  }

  private showLive({id, title}: Target): void {
    const analysis = new Analysis(served(`targets/${id}`));
    this.parts = [analysis];
    onSinglePress(this.stopButton, () => this.stop(id));
    const heading = titleBlock(title);
    heading.append(this.progress);
    fill(this.element, box('heading title', heading, box('row', this.stopButton, toLists())), analysis.element);
  }

  private showRecording(recording: Recording, before: Recording | undefined, lostBaseline: boolean, labels: Map<Recording, string>): void {
    const problems = new Problems();
    const remove = button('Delete', () => {});
    onSinglePress(remove, () => problems.during(() => this.remove(recording)));
    const exportMenu = new ExportMenu(recording, this.server, problems);
    const analysis = new Analysis(served(`recordings/${recording.id}`), before && served(`recordings/${before.id}`), choices => exportMenu.offerFor(choices));
    this.parts = [exportMenu, analysis];
    const wasComparing = document.activeElement === this.compare;
    fill(this.element,
        box('heading title',
            titleBlock(recording.title, `${timeOf(recording)} · ${recording.format} · ${sizeOf(recording)}`,
                before && `Compared with ${labels.get(before)} · ${sizeOf(before)}`),
            box('row actions', this.compare, exportMenu.element, remove, toLists())),
        problems.element,
        lostBaseline && box('note warning', 'The recording that this link compares with is no longer kept, so this one is shown alone.',
            button('Stop comparing', () => update(NO_BASELINE))),
        notes(noticesOfBoth(recording, before)), analysis.element);
    if (wasComparing) this.compare.focus();
  }

  private async remove(recording: Recording): Promise<void> {
    if (!confirm(`Delete the recording of ${timeOf(recording)}${recording.file ? ` and its file ${recording.file}` : ''}?`)) return;
    await request(`recordings/${recording.id}`, {}, {method: 'DELETE'});
    goTo({});
    await this.changed();
  }
}
