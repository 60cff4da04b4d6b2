#include "profile/formats/speedscope/speedscope.h"

#include <algorithm>
#include <set>

#include "profile/base/error.h"
#include "profile/formats/input/json.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"
#include "profile/formats/to_samples/headings.h"
#include "profile/formats/to_samples/span_list.h"
#include "profile/formats/to_samples/units.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kUnknownProfileType{"unknown_profile_type",
                                             "The profile type '{}' is unknown, and was left out."};

/// py-spy calls a profile `Thread 34 "name"`, with `Process 12 ` before it if there are several.
ThreadIdentity speedscope_identity(std::string_view title) {
  ThreadIdentity identity{.thread_name = std::string(title)};
  const auto take_id = [&title](std::string_view word) -> std::optional<std::uint64_t> {
    if (!take_prefix(title, word)) return std::nullopt;
    const int base = take_prefix(title, "0x") ? 16 : 10;
    const std::string_view digits = title.substr(0, title.find(' '));
    title.remove_prefix(std::min(digits.size() + 1, title.size()));
    return parse_number<std::uint64_t>(digits, base);
  };
  if (ThreadIdentity dotnet = identity;
      title.starts_with("Thread (") && read_dotnet_heading(title, dotnet))
    return dotnet;
  identity.pid = take_id("Process ");
  identity.tid = take_id("Thread ");
  if (identity.tid && take_prefix(title, "\"") && take_suffix(title, "\""))
    identity.thread_name = title;
  return identity;
}

class SpeedscopeReader {
 public:
  SpeedscopeReader(Input& input, ProfileBuilder& builder)
      : input_(input), builder_(builder), end_to_end_(builder) {}

  void read_frames(json::Value root) {
    std::vector<FunctionView> frames;
    std::string_view exporter;
    json::for_each_field(root, [&](std::string_view key, json::Value value) {
      if (key == "exporter") exporter = json::text(value).value_or("");
      if (key != "shared") return;
      json::with_field(value, "frames", [&](json::Value list) {
        json::for_each_item(list, [&](json::Value frame) { frames.push_back(read_frame(frame)); });
      });
    });
    // py-spy and rbspy write a separate frame for each executing line.
    const bool by_line = exporter.starts_with("py-spy") || exporter.starts_with("rbspy");
    const bool by_dotnet = std::ranges::any_of(frames, is_dotnet_marker, &FunctionView::name);
    if (by_dotnet) note_dotnet_waits(builder_);
    for (FunctionView frame : frames) {
      Entry& entry = frames_.emplace_back();
      if (is_dotnet_marker(frame.name)) {
        entry.labels = builder_.with_label(LabelSetId::none, kVmTagKey, frame.name);
        continue;
      }
      if (by_dotnet && read_dotnet_heading(frame.name, dotnet_process_)) continue;
      if (ThreadIdentity unused; read_heading(frame.name, unused) || frame.name == "(idle)")
        continue;
      if (by_line) {
        entry.line = static_cast<std::uint32_t>(std::exchange(frame.line, kUnknownPosition) + 1);
        frame.column = kUnknownPosition;
      }
      entry.function = builder_.function(frame);
    }
  }

  void read_profile(json::Value object) {
    Track track;
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "type") track.type = json::text(value).value_or("");
      if (key == "name") track.title = json::text(value).value_or("");
      if (key == "unit") track.unit = json::text(value).value_or("");
      if (key == "stackwireMetric") track.metric = json::text(value).value_or("");
      if (key == "endValue") track.end = json::number(value);
      if (key == "samples") {
        json::for_each_item(value,
                            [&](json::Value stack) { track.samples.push_back(read_stack(stack)); });
      } else if (key == "weights") {
        json::for_each_item(
            value, [&](json::Value weight) { track.weights.push_back(json::number(weight)); });
      } else if (key == "events") {
        json::for_each_item(value, [&](json::Value event) { read_event(event, track); });
      }
    });
    // py-spy, rbspy and most other producers can sample waiting threads, and do not say if they
    // did.
    builder_.set_usual_time(track.metric == kCpuMetric ? kCpuMetric : kWallMetric);
    if (track.type == "sampled") {
      add_sampled(track);
    } else if (track.type == "evented") {
      add_evented(track);
    } else {
      builder_.lose(loss::kBadRecord);
      builder_.warn(kUnknownProfileType(track.type));
    }
  }

 private:
  using Entry = SpanList::Frame;

  struct Event {
    double at = 0;
    /// This is `nullopt` for an event that closes a frame.
    std::optional<Entry> opened;
  };
  struct Track {
    std::string_view type, title, unit, metric;
    std::optional<double> end;
    std::vector<std::optional<StackId>> samples;
    std::vector<std::optional<double>> weights;
    std::vector<Event> events;
  };

  static FunctionView read_frame(json::Value object) {
    FunctionView frame;
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "name") frame.name = json::text(value).value_or("");
      if (key == "file") frame.url = json::text(value).value_or("");
      if (key == "line") frame.line = zero_based(json::int32_or(value, 0));
      if (key == "col") frame.column = zero_based(json::int32_or(value, 0));
    });
    frame.kind = implied_kind(frame.name, FunctionKind::script);
    return frame;
  }

  std::optional<Entry> frame_at(json::Value index) {
    const auto row = static_cast<std::size_t>(json::integer(index).value_or(-1));
    return row < frames_.size() ? std::optional(frames_[row]) : std::nullopt;
  }

  std::optional<StackId> read_stack(json::Value indexes) {
    input_.reached(json::position(indexes));
    std::optional<StackId> stack = StackId::idle;
    const bool listed = json::for_each_item(indexes, [&](json::Value index) {
      const std::optional<Entry> frame = frame_at(index);
      if (!frame) stack.reset();
      if (stack && frame->function) stack = builder_.stack(*stack, *frame->function, frame->line);
    });
    return listed ? stack : std::nullopt;
  }

  void read_event(json::Value object, Track& track) {
    input_.reached(json::position(object));
    std::string_view type;
    std::optional<double> at;
    std::optional<Entry> frame;
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "type") type = json::text(value).value_or("");
      if (key == "at") at = json::number(value);
      if (key == "frame") frame = frame_at(value);
    });
    if (!at || (type != "O" && type != "C")) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    if (type == "O" && !frame) builder_.lose(loss::kUnknownNode);
    track.events.push_back(
        {*at, type == "O" ? std::optional(frame.value_or(Entry{})) : std::nullopt});
  }

  ThreadIndex thread_of(const Track& track) {
    ThreadIdentity identity = speedscope_identity(track.title);
    if (dotnet_process_.pid) {
      identity.pid = dotnet_process_.pid;
      identity.process_name = dotnet_process_.process_name;
    }
    std::pair key(identity.pid.value_or(0), identity.tid.value_or(threads_.size() + 1));
    while (!threads_.insert(key).second) key.second = ++spare_tid_;
    identity.tid = key.second;
    return identified_thread(builder_, {}, identity, Pacing::stated);
  }

  Duration unit_of(const Track& track, double total) {
    if (const auto unit = time_unit(track.unit)) return *unit;
    if (!length_of_each_)
      length_of_each_ =
          end_to_end_.length_of_each(track.unit == "bytes" ? "allocated bytes" : "samples", total);
    return *length_of_each_;
  }

  void add_bytes(ThreadIndex thread, const Track& track) {
    const MetricId metric =
        builder_.metric({track.metric.empty() ? "bytes" : std::string(track.metric), Unit::bytes});
    for (std::size_t i = 0; i < track.samples.size(); ++i) {
      const std::optional<StackId> stack = track.samples[i];
      const std::optional<double> bytes = track.weights[i];
      if (stack && bytes) {
        end_to_end_.add_value(thread, metric, {.stack = *stack, .value = whole_amount(*bytes)});
      } else {
        builder_.lose(stack ? loss::kBadRecord : loss::kUnknownNode);
      }
    }
  }

  void add_sampled(Track& track) {
    const ThreadIndex thread = thread_of(track);
    track.weights.resize(track.samples.size(),
                         track.weights.empty() ? std::optional(1.0) : std::nullopt);
    if (track.unit == "bytes") {
      add_bytes(thread, track);
      return;
    }
    double total = 0;
    for (const std::optional<double> weight : track.weights) total += weight.value_or(0);
    const Duration unit = unit_of(track, total);
    for (std::size_t i = 0; i < track.samples.size(); ++i) {
      const double weight = track.weights[i].value_or(-1);
      end_to_end_.add(thread, {.count = track.unit == "none" ? whole_count(weight) : 1},
                      scaled(weight, unit), track.samples[i]);
    }
  }

  void add_evented(const Track& track) {
    const Duration unit = unit_of(track, track.end.value_or(0));
    Duration stop = track.end ? scaled(*track.end, unit).value_or(-kMaxTime) : -kMaxTime;
    SpanList spans;
    for (const auto& [at, opened] : track.events) {
      const std::optional<Duration> time = scaled(at, unit);
      if (!time) {
        builder_.lose(loss::kBadTime);
        continue;
      }
      stop = std::max(stop, *time);
      if (opened) {
        spans.begin(Timestamp(*time), *opened);
      } else {
        spans.end(Timestamp(*time));
      }
    }
    spans.move_into(builder_, thread_of(track), Timestamp(stop));
  }

  Input& input_;
  ProfileBuilder& builder_;
  EndToEnd end_to_end_;
  std::optional<Duration> length_of_each_;
  std::vector<Entry> frames_;
  ThreadIdentity dotnet_process_;
  std::set<std::pair<std::int64_t, std::uint64_t>> threads_;
  std::uint64_t spare_tid_ = 0;
};

}  // namespace

bool is_speedscope(Input& input) { return input.has_key("shared") && input.has_key("profiles"); }

void read_speedscope(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  SpeedscopeReader reader(input, builder);
  json::read(input, [&](json::Value root) { reader.read_frames(root); });
  json::read(input, [&](json::Value root) {
    json::with_field(root, "profiles", [&](json::Value profiles) {
      const bool listed =
          json::for_each_item(profiles, [&](json::Value profile) { reader.read_profile(profile); });
      if (!listed) throw Error("profiles: expected an array");
    });
  });
}

}  // namespace stackwire
