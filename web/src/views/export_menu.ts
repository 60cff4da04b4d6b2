import {apiUrl, post, request, type Choices, type Recording, type Server} from '../api';
import {box, button, copyable, element, onSinglePress, setText, type Problems} from '../dom';
import {openInPerfetto} from '../perfetto';
import {currentPlace, isNarrowed, selection, type Place} from '../state';

const FORMAT_USES: Record<string, string> = {
  devtools: 'Chrome DevTools trace',
  perfetto: 'Perfetto trace, as JSON',
  pftrace: 'Perfetto trace',
  cpuprofile: 'cpuprofile, for VS Code',
  heapprofile: 'heapprofile, for DevTools’ Memory panel',
  folded: 'Folded stacks',
  svg: 'Flame graph, as SVG',
  html: 'This page, as one file',
};

/** A menu that closes on Escape, and when the focus leaves it. */
function dropDown(summary: HTMLElement, ...content: (HTMLElement | string)[]): HTMLDetailsElement {
  const menu = element('details', {className: 'menu'}, summary, box('choices', ...content));
  menu.onkeydown = ({key}) => {
    if (key !== 'Escape') return;
    menu.open = false;
    summary.focus();
  };
  menu.addEventListener('focusout', ({relatedTarget}) => {
    if (!menu.contains(relatedTarget as Node | null) && !menu.matches(':hover')) menu.open = false;
  });
  return menu;
}

/** Exports the selection, with every sample, to a download, to DevTools or to Perfetto. */
export class ExportMenu {
  readonly element: HTMLElement;
  private readonly download = element('summary', {className: 'button'});
  private readonly links: Map<string, HTMLAnchorElement>;
  private readonly address = copyable('DevTools address of the selection');
  private metrics: Choices['metrics'] = [];

  constructor(private readonly recording: Recording, server: Server, problems: Problems) {
    this.links = new Map(server.formats.map(format => [format, element('a', {download: ''}, FORMAT_USES[format] ?? format)]));
    const downloads = dropDown(this.download, ...this.links.values());
    for (const [format, link] of this.links) {
      link.onclick = event => {
        event.preventDefault();
        downloads.open = false;
        this.download.focus();
        void problems.during(() => this.save(format));
      };
    }
    const perfetto = button('Open in Perfetto', () => {});
    onSinglePress(perfetto, () => problems.during(() => openInPerfetto(server.perfetto_url, recording, selection(currentPlace()))));
    // No page may link to a devtools:// address.
    const devtools = dropDown(element('summary', {className: 'button'}, 'Open in DevTools'),
        box('detail', 'Paste this into Chrome’s address bar,'), box('detail', 'then press Record and Stop:'), this.address.element);
    devtools.ontoggle = () => devtools.open && problems.during(() => this.offerToDevTools());
    this.element = box('filters', downloads, devtools, perfetto);
  }

  offerFor({metrics}: Choices): void {
    this.metrics = metrics;
    this.show(currentPlace());
  }

  show(place: Place): void {
    setText(this.download, isNarrowed(place) ? 'Download selection' : 'Download');
    const hasBytes = this.metrics.some(({name, unit}) => unit === 'bytes' && (place.metric === '' || place.metric === name));
    for (const [format, link] of this.links) {
      link.href = apiUrl(this.path, {...selection(place), format});
      link.hidden = format === 'heapprofile' && !hasBytes;
    }
  }

  private get path(): string {
    return `recordings/${this.recording.id}/download`;
  }

  /** A page cannot tell that a download has failed, so it checks first. Only the response to a GET has the reason. */
  private async save(format: string): Promise<void> {
    const query = {...selection(currentPlace()), format};
    await request(this.path, query, {method: 'HEAD'}).catch(() => request(this.path, query));
    element('a', {href: apiUrl(this.path, query), download: ''}).click();
  }

  private async offerToDevTools(): Promise<void> {
    this.address.input.value = '';
    const {devtools_url} = await post<{devtools_url: string}>(`recordings/${this.recording.id}/devtools`, selection(currentPlace()));
    this.address.input.value = devtools_url;
  }
}
