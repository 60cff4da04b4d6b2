#include "profile/formats/perfetto/perfetto.h"

#include <fmt/compile.h>

#include <nlohmann/json.hpp>
#include <set>

#include "profile/base/json_text.h"
#include "profile/formats/perfetto/side_tracks.h"
#include "profile/formats/perfetto/slices.h"
#include "profile/formats/trace/custom_tracks.h"
#include "profile/formats/trace/trace.h"
#include "profile/query/function_names.h"
#include "profile/render/json_writer.h"

namespace stackwire {
namespace perfetto {
namespace {

/// Turns slices and tracks into events, and holds their text until it is taken.
class EventText {
 public:
  EventText(const TimeChart& chart, const TraceLayout& layout)
      : profile_(chart.profile()), layout_(layout), frames_(profile_.functions.size()) {
    for (const ProcessIndex process : layout.processes()) {
      taken_ids_.insert(layout.pid(process));
      add_name("process_name", layout.pid(process), 0, profile_[process].title());
    }
    // Perfetto opens with its processes collapsed unless there is only one, so no second is made.
    if (layout.processes().size() == 1) own_pid_ = layout.pid(layout.processes().front());
    for (const ThreadIndex thread : chart.selection().threads()) {
      const TraceLayout::Track& track = layout.track(thread);
      const std::string scale = chart.scale_of(thread);
      taken_ids_.insert(track.tid);
      add_name("thread_name", track.pid, track.tid,
               title_of(thread) + (scale.empty() ? "" : " (" + scale + ')'));
    }
  }

  [[nodiscard]] bool full() const { return text_.size() >= kPieceBytes; }
  std::string take() { return std::exchange(text_, {}); }

  void add_event(std::string_view json) { std::ranges::copy(json, begin_event()); }

  void add_slice(const TraceLayout::Track& track, const Slice& slice) {
    std::string& fields = frames_[index_of(slice.function)];
    if (fields.empty()) fields = fields_of(profile_[slice.function]);
    add_span(track, slice.start, slice.end, fields);
  }

  /// The only tracks in Perfetto's JSON format are threads, so each side track becomes a synthetic
  /// thread.
  TraceLayout::Track add_track(const SideTrack& side) {
    if (!side.thread && own_pid_ == 0) {
      own_pid_ = unused_id();
      add_name("process_name", own_pid_, 0, "stackwire");
    }
    TraceLayout::Track track{side.thread ? layout_.track(*side.thread).pid : own_pid_, unused_id(),
                             side.thread ? title_of(*side.thread) + ": " + side.name : side.name};
    add_name("thread_name", track.pid, track.tid, track.title);
    return track;
  }

  void add_bar(const TraceLayout::Track& track, const SideTrack::Bar& bar) {
    add_span(track, bar.start, bar.end,
             fmt::format(R"("cat":"{}","name":{})", kSideTrackCategory, json_string(bar.name)));
    if (!bar.ended_by || bar.end - bar.start < 2) return;
    // An arrow needs a slice at each end, and the other thread may have no sample at that moment.
    const TraceLayout::Track& ender = layout_.track(*bar.ended_by);
    const std::string fields =
        fmt::format(R"("cat":"{}","name":"ends a wait")", kSideTrackCategory);
    const std::int64_t time = bar.end - 1;
    fmt::format_to(begin_event(), R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":0,{}}})", ender.pid,
                   ender.tid, time, fields);
    ++last_arrow_;
    fmt::format_to(begin_event(), R"({{"ph":"s","id":{},"pid":{},"tid":{},"ts":{},{}}})",
                   last_arrow_, ender.pid, ender.tid, time, fields);
    fmt::format_to(begin_event(), R"({{"ph":"f","bp":"e","id":{},"pid":{},"tid":{},"ts":{},{}}})",
                   last_arrow_, track.pid, track.tid, time, fields);
  }

 private:
  static std::string fields_of(const Function& frame) {
    OrderedJson args = OrderedJson::object();
    if (!frame.url.empty()) args["url"] = frame.url;
    if (frame.line >= 0) args["line"] = std::int64_t{frame.line} + 1;
    if (!frame.library.empty()) args["library"] = frame.library;
    return json_members(
        {{"cat", to_string(frame.kind)}, {"name", shown_name(frame)}, {"args", std::move(args)}});
  }

  /// Perfetto puts the process above its threads, and the id beside each.
  [[nodiscard]] std::string title_of(ThreadIndex index) const {
    const Thread& thread = profile_[index];
    if (thread.name.empty()) return fmt::format("Thread {}", thread.tid);
    const bool id_was_kept = std::cmp_equal(thread.tid, layout_.track(index).tid);
    return id_was_kept ? thread.name : fmt::format("{} ({})", thread.name, thread.tid);
  }

  std::int32_t unused_id() {
    while (taken_ids_.contains(++last_id_)) {
    }
    return last_id_;
  }

  std::back_insert_iterator<std::string> begin_event() {
    return std::back_inserter(text_ += std::exchange(separator_, ",\n"));
  }

  void add_name(std::string_view of, std::int32_t pid, std::int32_t tid, std::string_view name) {
    add_event(json_text(
        {{"ph", "M"}, {"pid", pid}, {"tid", tid}, {"name", of}, {"args", {{"name", name}}}}));
  }

  void add_span(const TraceLayout::Track& track, std::int64_t start, std::int64_t end,
                std::string_view fields) {
    fmt::format_to(begin_event(), FMT_COMPILE(R"({{{},"pid":{},"tid":{},"ts":{},"dur":{},{}}})"),
                   start == end ? R"("ph":"I","s":"t")" : R"("ph":"X")", track.pid, track.tid,
                   start, end - start, fields);
  }

  const Profile& profile_;
  const TraceLayout& layout_;
  std::vector<std::string> frames_;
  std::set<std::int32_t> taken_ids_;
  /// Synthetic ids start above Linux's thread ids, so that side tracks sort after the threads.
  std::int32_t last_id_ = 10'000'000;
  std::int32_t own_pid_ = 0;
  std::uint64_t last_arrow_ = 0;
  std::string text_ = "{\"traceEvents\":[\n";
  std::string_view separator_;
};

OutputGenerator side_pieces(EventText& events, std::vector<SideTrack> tracks) {
  for (const SideTrack& side : tracks) {
    const TraceLayout::Track track = events.add_track(side);
    for (const SideTrack::Bar& bar : side.bars) {
      events.add_bar(track, bar);
      if (events.full()) co_yield events.take();
    }
  }
}

}  // namespace
}  // namespace perfetto

OutputGenerator write_perfetto(Selection selection) {
  using namespace perfetto;
  const Profile& profile = selection.profile();
  TimeChart chart(selection);
  const TraceLayout layout(chart);
  const FunctionStacks stacks(profile);
  const std::vector<std::uint32_t> depths = stack_depths(profile);
  EventText events(chart, layout);
  for (const ThreadIndex thread : selection.threads()) {
    FlameChart slices(chart, thread, stacks, layout, depths);
    while (const std::optional<Slice> slice = slices.next()) {
      events.add_slice(layout.track(thread), *slice);
      if (events.full()) co_yield events.take();
    }
    OutputGenerator states = side_pieces(events, state_tracks(chart, layout, thread));
    while (auto piece = states.next()) co_yield std::move(*piece);
  }
  for (OutputGenerator counters = counter_events(selection, layout);
       auto event = counters.next();) {
    events.add_event(*event);
    if (events.full()) co_yield events.take();
  }

  const std::vector<std::string> notices = warning_texts(chart.notices());
  std::vector<SideTrack> tracks = marker_tracks(selection, layout);
  std::ranges::move(task_side_tracks(chart, layout), std::back_inserter(tracks));
  if (!notices.empty()) tracks.push_back({.name = "Warnings"});
  for (const std::string& notice : notices) {
    tracks.back().bars.push_back(
        {notice, layout.time(chart.bounds().start), layout.time(chart.bounds().end)});
  }
  OutputGenerator markers = side_pieces(events, std::move(tracks));
  while (auto piece = markers.next()) co_yield std::move(*piece);
  co_yield events.take() + "\n]}\n";
}

}  // namespace stackwire
