// The rows of the timeline: a label on the left, and a picture that is stretched over the lane.
import type {Strip, Timeline} from '../api';
import {box, element, shape, type Child} from '../dom';
import {amount, count, duration, threadName} from '../words';

/** The outline of columns that rise from the bottom or, with `hanging`, descend from the top. */
function area(className: string, heights: number[], hanging = false): SVGElement {
  const steps = heights.map(height => `V${hanging ? height : 100 - height}h1`).join('');
  return shape('path', {class: className, d: `M0 ${hanging ? 0 : 100}${steps}V${hanging ? 0 : 100}z`});
}

function lane({from_us, to_us, column_us}: Timeline, ...parts: Child[]): SVGElement {
  return shape('svg', {class: 'lane', viewBox: `0 0 ${Math.max(to_us - from_us, 1) / column_us} 100`, preserveAspectRatio: 'none'}, ...parts);
}

const labelParts = (name: string, aside: string) => [element('span', {className: 'name'}, name), element('span', {className: 'aside'}, aside)];

/** The strip's `data-id` is the value for the `thread_id` filter. */
function stripRow(timeline: Timeline, strip: Strip, kind: 'process' | 'thread', name: string): HTMLElement {
  const total = amount(strip.total, timeline.metric);
  const title = `${name} (${strip.id})\n${total} of ${timeline.metric.name}${strip.waiting_us ? `, ${duration(strip.waiting_us)} of waiting` : ''}`;
  const row = box(`strip ${kind}`, element('button', {id: `strip-${strip.id}`, className: 'quiet label', title}, ...labelParts(name, total)),
      timeline.timed && lane(timeline, area('waiting', strip.waiting, true), area('running', strip.running)));
  Object.assign(row.dataset, {id: strip.id, name: strip.name});
  return row;
}

/** The row of sampled memory has a `data-metric`, which names the metric that breaks it down, and a `data-process`. */
function counterRow(timeline: Timeline, counter: Timeline['counters'][number]): HTMLElement {
  const {id, name, metric} = counter;
  const parts = labelParts(name, amount(counter.peak, counter));
  const label = metric ? element('button', {id: `strip-${id}-${metric}`, className: 'quiet label', title: `${name}, and its peak\nShow ${metric}`}, ...parts) :
    element('span', {className: 'label', title: `${name}, and its peak`}, ...parts);
  const row = box(metric ? 'strip counter memory' : 'strip counter', label, lane(timeline, area('level', counter.heights)));
  if (metric) Object.assign(row.dataset, {metric, process: id});
  return row;
}

function processRows(timeline: Timeline, process: Timeline['processes'][number]): Child[] {
  const threads = process.threads.map(thread => stripRow(timeline, thread, 'thread', threadName(thread)));
  const counters = timeline.counters.filter(({id}) => id === process.id && timeline.timed).map(counter => counterRow(timeline, counter));
  const name = process.thread_count > 1 ? `${process.name} · ${count(process.thread_count, 'thread')}` : process.name;
  // If memory was sampled, it is the main subject of the recording, so it goes above the threads.
  const isAboutMemory = counters.some(({dataset}) => dataset.metric);
  return [stripRow(timeline, process, 'process', name), ...isAboutMemory ? [...counters, ...threads] : [...threads, ...counters]];
}

function markerRow(timeline: Timeline, {name, markers}: Timeline['tracks'][number]): HTMLElement {
  const columnOf = (us: number) => (us - timeline.from_us) / timeline.column_us;
  const marks = markers.map(marker => shape('rect',
      {class: 'marker', x: columnOf(marker.from_us), width: Math.max(columnOf(marker.to_us) - columnOf(marker.from_us), 1), y: 15, height: 70},
      shape('title', {}, `${marker.name} · ${duration(marker.to_us - marker.from_us)}`)));
  return box('strip markers', element('span', {className: 'label'}, ...labelParts(name || 'Markers', '')), lane(timeline, ...marks));
}

export const rowsOf = (timeline: Timeline): Child[] => [
  ...timeline.tracks.map(track => timeline.timed && markerRow(timeline, track)),
  ...timeline.processes.flatMap(process => processRows(timeline, process)),
];
