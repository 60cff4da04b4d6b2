#include "profile/formats/trace/panel_tracks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "profile/formats/trace/blocks.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"
#include "profile/model/counter_names.h"

namespace stackwire {
namespace {

/// The criteria for choosing the thread that the panel opens, most important first.
struct Activity {
  /// Whether it has samples of the shown metric. Release 0.1.0 made up a thread `(not sampled)`,
  /// which has no code.
  bool has_code = false;
  Duration drawn{};
  Duration waited{};

  auto operator<=>(const Activity&) const = default;
};

[[gnu::flatten]] Activity activity_of(const TimeChart& chart, ThreadIndex thread) {
  const Selection& selection = chart.selection();
  Activity activity;
  const auto add = [&](const Sample& sample) {
    if (sample.stack != StackId::idle) activity.drawn += Duration(sample.weight());
  };
  // A single thread needs no ranking, so one busy sample is enough, and millions need not be
  // summed.
  const Samples& samples = chart.profile()[thread].samples(chart.metric_of(thread));
  if (selection.threads().size() == 1 && selection.keeps_all_samples() && !samples.empty())
    add(samples[samples.size() / 2]);
  if (activity.drawn == Duration{}) selection.for_each_sample(thread, chart.metric_of(thread), add);
  activity.has_code =
      activity.drawn > Duration{} && chart.profile()[thread].name != kNotSampledFunction.name;
  for (const Wait& wait : selection.waits(thread)) {
    if (selection.passes(wait.as_sample())) activity.waited += wait.time.length();
  }
  return activity;
}

/// Returns the processes that get no tracks of their own. There are none up to `kMaxProcesses`.
/// Beyond that, the busiest keep their tracks if they have at least 1% of the time.
std::set<ProcessIndex> processes_to_sum(const Profile& profile,
                                        const std::map<ThreadIndex, Activity>& activities) {
  constexpr std::size_t kMaxProcesses = 32;
  std::map<ProcessIndex, Activity> of_process;
  Duration total{};
  for (const auto& [thread, activity] : activities) {
    Activity& sum = of_process[profile[thread].process];
    sum.drawn += activity.drawn;
    sum.waited += activity.waited;
    total += activity.drawn;
  }
  if (of_process.size() <= kMaxProcesses) return {};
  std::vector<std::pair<ProcessIndex, Activity>> ranked(of_process.begin(), of_process.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::set<ProcessIndex> summed;
  for (std::size_t rank = 1; rank < ranked.size(); ++rank) {
    const auto& [process, activity] = ranked[rank];
    if (rank >= kMaxProcesses || activity.drawn < total / 100) summed.insert(process);
  }
  return summed;
}

/// DevTools takes the title of a recording from the host of its outermost frame's URL.
std::string url_of(const Process& process) {
  std::string host = process.name.empty() ? std::to_string(process.pid) : process.name;
  std::ranges::replace_if(
      host,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '.' && letter != '_';
      },
      '-');
  return "process://" + host + '/';
}

std::string frame_id(std::int32_t pid) { return fmt::format("p{}", pid); }

OrderedJson frame_json(std::int32_t pid, std::string_view url, bool outermost) {
  return {{"frame", frame_id(pid)},
          {"processId", pid},
          {"url", url},
          {"isOutermostMainFrame", outermost}};
}

OrderedJson instant_event(std::string_view name, const TraceLayout::Track& track, std::int64_t time,
                          OrderedJson args) {
  return trace_event({name, kSideTrackCategory, "I", track.pid, track.tid, time}, std::move(args));
}

std::string worker_event(const TraceLayout::Track& track, std::int64_t time) {
  return json_text(instant_event("TracingSessionIdForWorker", track, time,
                                 {{"data",
                                   {{"frame", frame_id(track.pid)},
                                    {"url", track.title},
                                    {"workerId", fmt::format("w{}", track.tid)},
                                    {"workerThreadId", track.tid}}}}));
}

}  // namespace

PanelTracks::PanelTracks(const TimeChart& chart, const TraceLayout& layout)
    : chart_(chart), layout_(layout) {
  const Profile& profile = chart.profile();
  const Selection& selection = chart.selection();
  for (const ProcessIndex process : layout.processes()) taken_ids_.insert(layout.pid(process));
  for (const ThreadIndex thread : selection.threads()) taken_ids_.insert(layout.track(thread).tid);
  empty_pid_ = unused_id();
  hidden_pid_ = unused_id();

  std::map<ThreadIndex, Activity> activities;
  for (const ThreadIndex thread : selection.threads())
    activities[thread] = activity_of(chart, thread);
  summed_processes_ = processes_to_sum(profile, activities);
  for (const ThreadIndex thread : selection.threads()) {
    if (summed_processes_.contains(profile[thread].process)) {
      summed_threads_.push_back(thread);
      continue;
    }
    const Activity activity = activities[thread];
    if (activity.drawn > Duration{}) sampled_.insert(thread);
    if (activity.waited > Duration{} &&
        !selection.is_given_by_waits(thread, chart.metric_of(thread)))
      wait_tracks_[thread] = add_track(thread, layout.track(thread).title + " (waiting)");
    if (!busiest_ || activity > activities[*busiest_]) busiest_ = thread;
    ThreadIndex& busiest_sibling =
        busiest_of_process_.try_emplace(profile[thread].process, thread).first->second;
    if (activity > activities[busiest_sibling]) busiest_sibling = thread;
  }
}

std::int32_t PanelTracks::unused_id() {
  while (taken_ids_.contains(++last_id_)) {
  }
  return last_id_;
}

const PanelTracks::Track* PanelTracks::wait_track(ThreadIndex thread) const {
  const auto found = wait_tracks_.find(thread);
  return found == wait_tracks_.end() ? nullptr : &found->second;
}

const PanelTracks::Track& PanelTracks::main_track_of(ThreadIndex thread) const {
  const Track* waits = wait_track(thread);
  return waits == nullptr || sampled_.contains(thread) ? layout_.track(thread) : *waits;
}

PanelTracks::Track PanelTracks::add_track(std::optional<ThreadIndex> owner, std::string title) {
  has_drawn_threads_ = true;
  return {owner ? layout_.track(*owner).pid : empty_pid_, unused_id(), std::move(title)};
}

PanelTracks::Track PanelTracks::add_hidden_track(std::string title) {
  return {hidden_pid_, unused_id(), std::move(title)};
}

// DevTools silently drops a process that is not listed with a valid URL.
OrderedJson PanelTracks::frames_json() const {
  const Profile& profile = chart_.profile();
  OrderedJson frames;
  frames.push_back(frame_json(
      empty_pid_, busiest_ ? url_of(profile[profile[*busiest_].process]) : "process://stackwire/",
      true));
  for (const ProcessIndex process : layout_.processes()) {
    if (summed_processes_.contains(process)) continue;
    // A main thread is labelled with its process's URL in place of its name.
    const bool is_opened = busiest_ && profile[*busiest_].process == process;
    frames.push_back(frame_json(
        layout_.pid(process),
        is_opened ? "thread: " + main_track_of(*busiest_).title : url_of(profile[process]), false));
  }
  return frames;
}

OutputGenerator PanelTracks::role_events() const {
  if (!busiest_) co_return;
  const std::int64_t start = layout_.time(chart_.bounds().start);
  // DevTools takes the last `thread_name` of any phase. Other viewers take only metadata events,
  // and so keep the real name.
  const auto rename = [start](const Track& track, std::string_view role) {
    return json_text(instant_event("thread_name", track, start, {{"name", role}}));
  };
  co_yield rename(main_track_of(*busiest_), "CrRendererMain");
  // The panel keeps a thread only if it has an event. This one is not drawn.
  const Track empty{empty_pid_, empty_pid_};
  co_yield rename(empty, "CrRendererMain");
  if (!has_drawn_threads_) co_return;
  for (const ThreadIndex thread : sampled_) {
    if (thread == busiest_) continue;
    const Track& track = layout_.track(thread);
    co_yield rename(track, "DedicatedWorker thread");
    co_yield worker_event(track, start);
  }
}

// The graph shows only the events of the selected track, so they are put on the track that opens.
OutputGenerator PanelTracks::memory_events() const {
  // The graph has one line for bytes. It is the live heap where that is known.
  std::vector<Counter> counters = heap_counters(chart_.selection());
  for (Counter& counter : chart_.selection().counters()) {
    if (counter.name == kResidentCounter &&
        std::ranges::count(counters, counter.process, &Counter::process) == 0)
      counters.push_back(std::move(counter));
  }
  for (const Counter& counter : counters) {
    const auto thread = busiest_of_process_.find(counter.process);
    if (thread == busiest_of_process_.end()) continue;
    OrderedJson event =
        instant_event("UpdateCounters", main_track_of(thread->second), 0, OrderedJson());
    for (const auto& [time, bytes] : counter.readings) {
      event["ts"] = layout_.time(time);
      event["args"]["data"]["jsHeapSizeUsed"] = bytes;
      co_yield json_text(event);
    }
  }
}

}  // namespace stackwire
