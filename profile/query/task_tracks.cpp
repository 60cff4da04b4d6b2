#include "profile/query/task_tracks.h"

#include <algorithm>
#include <map>

namespace stackwire {
namespace {

using TaskKey = std::pair<ProcessIndex, std::string_view>;

/// Empty for a set that names no task.
std::string_view task_in(const Profile& profile, LabelSetId labels) {
  for (const LabelId label : profile[labels]) {
    if (profile[label].key == kTaskKey) return profile[label].value;
  }
  return {};
}

void for_each_task_sample(const TimeChart& chart, const auto& visit) {
  const Profile& profile = chart.profile();
  for (const ThreadIndex thread : chart.selection().threads()) {
    if (!profile[thread].samples(chart.metric_of(thread)).has_labels()) continue;
    chart.selection().for_each_sample(thread, chart.metric_of(thread), [&](const Sample& sample) {
      const std::string_view task = task_in(profile, sample.labels);
      if (!task.empty() && sample.stack != StackId::idle)
        visit(TaskKey{profile[thread].process, task}, thread, sample);
    });
  }
}

/// The edges of an await are known only to a few milliseconds, so a sample cuts into it.
std::vector<TaskTrack::Span> without_overlaps(std::vector<TaskTrack::Span> spans) {
  std::ranges::stable_sort(spans, {}, [](const TaskTrack::Span& span) { return span.time.start; });
  std::vector<TaskTrack::Span> result;
  const auto append = [&](TaskTrack::Span span, Timestamp end) {
    if (!result.empty()) span.time.start = std::max(span.time.start, result.back().time.end);
    span.time.end = std::min(span.time.end, end);
    if (span.time.length() > Duration{}) result.push_back(span);
  };
  std::optional<TaskTrack::Span> await;
  for (const TaskTrack::Span& span : spans) {
    if (await) append(*await, span.time.start);
    if (span.row) {
      await = span;
    } else {
      append(span, Timestamp::max());
    }
  }
  if (await) append(*await, Timestamp::max());
  return result;
}

}  // namespace

std::vector<TaskTrack> task_tracks(const TimeChart& chart) {
  const Profile& profile = chart.profile();
  if (!chart.shows_real_time() || !profile.find_metric(kAwaitMetric)) return {};
  std::map<TaskKey, double> seconds;
  for_each_task_sample(chart,
                       [&](const TaskKey& task, ThreadIndex /*thread*/, const Sample& sample) {
                         seconds[task] += std::chrono::duration<double>(sample.duration).count();
                       });
  std::map<ThreadIndex, ThreadWaits> awaits;
  for (const ThreadIndex thread : chart.selection().threads()) {
    for (const WaitRow& row : (awaits[thread] = task_waits(chart.selection(), thread)).rows) {
      if (!row.is_idle()) seconds[{profile[thread].process, row.waiter}] += row.importance;
    }
  }
  std::vector<std::pair<TaskKey, double>> busiest(seconds.begin(), seconds.end());
  std::ranges::stable_sort(busiest, std::greater(), [](const auto& each) { return each.second; });
  busiest.resize(std::min(busiest.size(), kMaxTaskTracks));

  std::vector<TaskTrack> tracks(busiest.size());
  std::map<TaskKey, TaskTrack*> track_of;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    tracks[i].name = busiest[i].first.second;
    track_of[busiest[i].first] = &tracks[i];
  }
  for_each_task_sample(chart, [&](const TaskKey& task, ThreadIndex thread, const Sample& sample) {
    const auto track = track_of.find(task);
    if (track == track_of.end()) return;
    track->second->thread = thread;
    track->second->spans.push_back({{sample.time, sample.end()}, sample.stack});
  });
  for (const auto& [thread, own] : awaits) {
    std::map<std::size_t, std::size_t> row_in_track;
    for (const auto& [wait, row] : own.waits) {
      const auto found = track_of.find({profile[thread].process, own.rows[row].waiter});
      if (found == track_of.end()) continue;
      TaskTrack& track = *found->second;
      const auto [known, is_new] = row_in_track.try_emplace(row, track.rows.size());
      if (is_new) track.rows.push_back(own.rows[row]);
      track.thread = thread;
      track.spans.push_back({wait.time, wait.stack, known->second});
    }
  }
  for (TaskTrack& track : tracks) track.spans = without_overlaps(std::move(track.spans));
  return tracks;
}

}  // namespace stackwire
