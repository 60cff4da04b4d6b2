// The page as a standalone file, with the data that profile/formats/html/writer.cpp has embedded in it.
import type {Answers, Choices, Query, Subject} from './api';
import {box, element} from './dom';
import {ExportedProfile, type Exported} from './exported_profile';
import {currentPlace, NO_RANGE, onPlaceChange} from './state';
import {Analysis} from './views/analysis';
import {notes, titleBlock} from './views/viewer';
import {count, duration} from './words';

async function unpack(base64: string): Promise<Exported> {
  const bytes = Uint8Array.from(atob(base64), letter => letter.charCodeAt(0));
  return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json() as Exported;
}

function choicesOf({report, threads, adds_up}: Exported): Choices {
  return {default_metric: report.metric.name, metrics: [report.metric], labels: [],
    threads: adds_up ? report.threads.map((thread, place) => ({...thread, id: threads[place] ?? ''})) : []};
}

export async function showExported(base64: string): Promise<void> {
  const exported = await unpack(base64);
  const {report, timeline} = exported;
  const profile = new ExportedProfile(exported);
  const answers: Partial<Record<keyof Answers, (query: Query) => unknown>> = {
    timeline: () => timeline, choices: () => choicesOf(exported), flame: query => profile.flame(query), report: query => profile.report(query),
    function: query => profile.details(query),
  };
  const ask = ((view, query) => Promise.resolve(query).then(answers[view])) as Subject['ask'];
  const analysis = new Analysis({ask, isExported: true, canNarrow: exported.adds_up, grows: false});
  const title = timeline.processes[0]?.name ?? 'Profile';
  const size = [report.format, timeline.timed && duration(timeline.to_us - timeline.from_us), count(report.samples, 'sample'), 'written by stackwire'];
  document.title = `${title} – stackwire`;
  document.body.append(element('main', {}, box('heading title', titleBlock(title, size.filter(Boolean).join(' · '))), notes(report.diagnostics), analysis.element));
  const show = () => analysis.show({...currentPlace(), ...!exported.adds_up && {...NO_RANGE, thread_id: []}});
  onPlaceChange(show);
  show();
}
