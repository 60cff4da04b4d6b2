// Perfetto's own format: https://perfetto.dev/docs/reference/synthetic-track-event

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "profile/formats/perfetto/interned_stacks.h"
#include "profile/formats/perfetto/packets.h"
#include "profile/formats/perfetto/perfetto.h"
#include "profile/formats/perfetto/side_tracks.h"
#include "profile/formats/perfetto/slices.h"
#include "profile/formats/trace/blocks.h"
#include "profile/query/totals.h"
#include "profile/render/format.h"

namespace stackwire {
namespace perfetto {
namespace {

using protozero::pbf_writer;

/// Perfetto drops the begin event of a slice deeper than 255 or 512, depending on its version. The
/// slice's end event would then close one of its callers.
constexpr std::size_t kMaxSliceDepth = 250;

/// Perfetto's flame graph counts samples, and ignores weights. So every written sample stands for
/// the amount that this returns, and a sample is repeated or skipped in proportion to its weight.
double weight_of_one_sample(TimeChart& chart) {
  // Time samples usually differ only by jitter, but sizes differ by orders of magnitude.
  const double fewest_if_uneven = chart.selection().metric().is_time() ? 1000 : 100'000;
  double total = 0;
  double rows = 0;
  std::int64_t least = INT64_MAX;
  std::int64_t most = 0;
  std::int64_t least_of_all = INT64_MAX;
  for (const ThreadIndex thread : chart.selection().threads()) {
    for (const Sample sample : chart.samples(thread)) {
      if (cost_of(sample).amount <= 0) continue;
      total += static_cast<double>(sample.weight());
      ++rows;
      least_of_all = std::min(least_of_all, sample.weight());
      if (sample.count == 1)
        std::tie(least, most) =
            std::pair(std::min(least, sample.weight()), std::max(most, sample.weight()));
    }
  }
  if (rows == 0) return 1;
  if (least == most)
    return std::max(static_cast<double>(most), total / std::max(4 * rows, fewest_if_uneven));
  return std::max({static_cast<double>(least_of_all),
                   total / std::max(rows, std::min(100 * rows, fewest_if_uneven)), 1.0});
}

/// Writes everything except the samples: each thread's flame chart, and the side tracks.
class Tracks {
 public:
  Tracks(TimeChart& chart, const TraceLayout& layout, Packets& packets, InternedStacks& interned)
      : chart_(chart),
        profile_(chart.profile()),
        layout_(layout),
        packets_(packets),
        interned_(interned),
        depths_(stack_depths(profile_)) {}

  void describe(ProcessIndex process) {
    add_track(uuid_of(process), field::track::kProcess, [&](pbf_writer& descriptor) {
      descriptor.add_int32(field::track::kPid, layout_.pid(process));
      descriptor.add_string(field::track::kProcessName, profile_[process].title());
    });
  }

  void describe(ThreadIndex thread) {
    add_track(uuid_of(thread), field::track::kThread, [&](pbf_writer& descriptor) {
      descriptor.add_int32(field::track::kPid, layout_.track(thread).pid);
      descriptor.add_int32(field::track::kTid, layout_.track(thread).tid);
      const std::string scale = chart_.scale_of(thread);
      descriptor.add_string(field::track::kThreadName,
                            title_of(thread) + (scale.empty() ? "" : " (" + scale + ')'));
    });
  }

  [[nodiscard]] bool has_cut_stacks() const { return has_cut_stacks_; }

  OutputGenerator add_flame_chart(ThreadIndex thread) {
    FlameChart slices(chart_, thread, interned_.function_stacks(), layout_, depths_);
    std::vector<std::int64_t> open_until;
    while (const std::optional<Slice> slice = slices.next()) {
      end_slices(uuid_of(thread), open_until, slice->start);
      if (open_until.size() == kMaxSliceDepth) {
        has_cut_stacks_ = true;
        continue;
      }
      const InternedStacks::SliceIds& ids = interned_.slice_ids(slice->function);
      add_event(uuid_of(thread), slice->start, field::event::kBegin, [&](pbf_writer& event) {
        event.add_uint64(field::event::kNameId, ids.name);
        event.add_uint64(field::event::kCategoryId, ids.category);
        if (ids.source_location != 0)
          event.add_uint64(field::event::kSourceLocationId, ids.source_location);
      });
      open_until.push_back(slice->end);
      if (packets_.full()) co_yield packets_.take();
    }
    end_slices(uuid_of(thread), open_until, INT64_MAX);
  }

  OutputGenerator add(std::vector<SideTrack> tracks) {
    for (const SideTrack& side : tracks) {
      const std::uint64_t uuid = add_child_track(
          side.thread ? uuid_of(profile_[*side.thread].process) : parent_of_profile_tracks(),
          side.thread ? title_of(*side.thread) + ": " + side.name : side.name);
      std::vector<std::int64_t> open_until;
      for (const SideTrack::Bar& bar : side.bars) {
        end_slices(uuid, open_until, bar.start);
        const std::uint64_t name = interned_.event_name_id(bar.name);
        const bool has_length = bar.start < bar.end;
        add_event(uuid, bar.start, has_length ? field::event::kBegin : field::event::kInstant,
                  [&](pbf_writer& event) { event.add_uint64(field::event::kNameId, name); });
        if (has_length) open_until.push_back(bar.end);
        if (bar.ended_by && bar.end - bar.start >= 2)
          add_arrow(uuid_of(*bar.ended_by), uuid, bar.end - 1);
        if (packets_.full()) co_yield packets_.take();
      }
      end_slices(uuid, open_until, INT64_MAX);
    }
  }

  OutputGenerator add(std::vector<Counter> counters) {
    for (const Counter& counter : counters) {
      const std::uint64_t uuid =
          add_child_track(uuid_of(counter.process), counter.name, counter.unit);
      for (const Counter::Reading& reading : counter.readings) {
        add_event(uuid, layout_.time(reading.time), field::event::kCounter, [&](pbf_writer& event) {
          event.add_int64(field::event::kCounterValue, reading.value);
        });
        if (packets_.full()) co_yield packets_.take();
      }
    }
  }

 private:
  /// The track ids start far from those of a system trace.
  static constexpr std::uint64_t kFirstUuid = std::uint64_t{0x5357} << 48;
  static std::uint64_t uuid_of(ProcessIndex process) { return kFirstUuid + 3 * index_of(process); }
  static std::uint64_t uuid_of(ThreadIndex thread) { return kFirstUuid + 3 * index_of(thread) + 1; }
  std::uint64_t new_uuid() { return kFirstUuid + 3 * made_++ + 2; }

  /// Perfetto opens with its groups collapsed unless there is only one, and tracks with no parent
  /// would make a second.
  [[nodiscard]] std::uint64_t parent_of_profile_tracks() const {
    return layout_.processes().size() == 1 ? uuid_of(layout_.processes().front()) : 0;
  }

  [[nodiscard]] std::string title_of(ThreadIndex index) const {
    const Thread& thread = profile_[index];
    return thread.name.empty() ? fmt::format("Thread {}", thread.tid) : thread.name;
  }

  void add_track(std::uint64_t uuid, std::uint32_t kind, const auto& fill) {
    packets_.add({}, field::packet::kTrackDescriptor, [&](pbf_writer& track) {
      track.add_uint64(field::track::kUuid, uuid);
      pbf_writer descriptor(track, kind);
      fill(descriptor);
    });
  }

  /// Adds a track, which is a counter track if `unit` is given.
  std::uint64_t add_child_track(std::uint64_t parent, const std::string& name,
                                std::optional<Unit> unit = {}) {
    const std::uint64_t uuid = new_uuid();
    packets_.add({}, field::packet::kTrackDescriptor, [&](pbf_writer& track) {
      track.add_uint64(field::track::kUuid, uuid);
      if (parent != 0) track.add_uint64(field::track::kParent, parent);
      track.add_string(field::track::kName, name);
      if (unit)
        pbf_writer(track, field::track::kCounter)
            .add_enum(field::track::kCounterUnit, unit == Unit::nanoseconds ? 1
                                                  : unit == Unit::count     ? 2
                                                                            : 3);
    });
    return uuid;
  }

  void add_event(std::uint64_t track, std::int64_t time, int type, const auto& fill) {
    packets_.add(time, field::packet::kTrackEvent, [&](pbf_writer& event) {
      event.add_enum(field::event::kType, type);
      event.add_uint64(field::event::kTrack, track);
      fill(event);
    });
  }

  /// Ends the open slices that do not last beyond `time`. The innermost is last in `open_until`.
  void end_slices(std::uint64_t track, std::vector<std::int64_t>& open_until, std::int64_t time) {
    for (; !open_until.empty() && open_until.back() <= time; open_until.pop_back())
      add_event(track, open_until.back(), field::event::kEnd, [](pbf_writer&) {});
  }

  void add_arrow(std::uint64_t from, std::uint64_t to, std::int64_t time) {
    const std::uint64_t flow = new_uuid();
    for (const bool starts : {true, false}) {
      add_event(starts ? from : to, time, field::event::kInstant, [&](pbf_writer& event) {
        event.add_string(field::event::kName, starts ? "ends a wait" : "resumes");
        event.add_fixed64(starts ? field::event::kFlows : field::event::kEndingFlows, flow);
      });
    }
  }

  TimeChart& chart_;
  const Profile& profile_;
  const TraceLayout& layout_;
  Packets& packets_;
  InternedStacks& interned_;
  std::vector<std::uint32_t> depths_;
  std::uint64_t made_ = 0;
  bool has_cut_stacks_ = false;
};

OutputGenerator sample_pieces(TimeChart& chart, const TraceLayout& layout, Packets& packets,
                              InternedStacks& stacks, double weight_of_one) {
  constexpr int kUserMode = 2;
  for (const ThreadIndex thread : chart.selection().threads()) {
    double owed = 0;
    for (const Sample sample : chart.samples(thread)) {
      owed +=
          static_cast<double>(std::max<std::int64_t>(cost_of(sample).amount, 0)) / weight_of_one;
      const std::int64_t count = cost_of(sample).amount > 0 ? std::llround(owed) : 0;
      if (count <= 0) continue;
      owed -= static_cast<double>(count);
      const std::uint64_t callstack = stacks.id_of(sample.stack);
      for (std::int64_t i = 0; i < count; ++i) {
        packets.add(layout.time(sample.time + sample.duration / count * i),
                    field::packet::kPerfSample, [&](pbf_writer& taken) {
                      taken.add_int32(field::sample::kPid, layout.track(thread).pid);
                      taken.add_int32(field::sample::kTid, layout.track(thread).tid);
                      taken.add_uint64(field::sample::kCallstack, callstack);
                      taken.add_enum(field::sample::kCpuMode, kUserMode);
                    });
        if (packets.full()) co_yield packets.take();
      }
    }
  }
}

}  // namespace
}  // namespace perfetto

OutputGenerator write_pftrace(Selection selection) {
  using namespace perfetto;
  TimeChart chart(selection);
  const TraceLayout layout(chart);
  const std::int64_t start = layout.time(chart.bounds().start);
  Packets packets(chart.shows_real_time() && layout.time_origin() == 0 &&
                      chart.profile().clock == Clock::monotonic,
                  selection.metric().name);
  InternedStacks interned(chart.profile(), packets);
  Tracks tracks(chart, layout, packets, interned);
  for (const ProcessIndex process : layout.processes()) {
    tracks.describe(process);
    if (packets.full()) co_yield packets.take();
  }
  for (const ThreadIndex thread : selection.threads()) {
    tracks.describe(thread);
    if (packets.full()) co_yield packets.take();
  }

  const double weight_of_one = weight_of_one_sample(chart);
  const double per_unit = selection.metric().is_time() ? 1000 : 1;
  const char* unit = selection.metric().is_time()             ? "microseconds of "
                     : selection.metric().unit == Unit::bytes ? "bytes of "
                                                              : "";
  std::vector<std::string> notices = {fmt::format(
      "1 sample = {:.6g} {}{}", weight_of_one / per_unit, unit, selection.metric().name)};
  for (const Diagnostic& notice : chart.notices()) notices.push_back(notice.text);

  for (OutputGenerator pieces = sample_pieces(chart, layout, packets, interned, weight_of_one);
       auto piece = pieces.next();)
    co_yield std::move(*piece);
  for (const ThreadIndex thread : selection.threads()) {
    for (OutputGenerator pieces = tracks.add_flame_chart(thread); auto piece = pieces.next();)
      co_yield std::move(*piece);
    for (OutputGenerator pieces = tracks.add(state_tracks(chart, layout, thread));
         auto piece = pieces.next();)
      co_yield std::move(*piece);
  }
  if (tracks.has_cut_stacks()) {
    notices.push_back(fmt::format("The flame chart shows only the outermost {} frames of a stack.",
                                  kMaxSliceDepth));
  }
  std::vector<SideTrack> of_profile = marker_tracks(selection, layout);
  std::ranges::move(task_side_tracks(chart, layout), std::back_inserter(of_profile));
  of_profile.push_back({.name = "Notes"});
  for (const std::string& notice : notices)
    of_profile.back().bars.push_back({notice, start, layout.time(chart.bounds().end)});
  for (OutputGenerator pieces = tracks.add(std::move(of_profile)); auto piece = pieces.next();)
    co_yield std::move(*piece);
  std::vector<Counter> counters = selection.counters();
  std::ranges::move(heap_counters(selection), std::back_inserter(counters));
  for (OutputGenerator pieces = tracks.add(std::move(counters)); auto piece = pieces.next();)
    co_yield std::move(*piece);
  co_yield packets.take();
}

}  // namespace stackwire
