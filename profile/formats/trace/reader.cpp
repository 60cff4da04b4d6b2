#include "profile/base/error.h"
#include "profile/formats/cpuprofile/v8_profile.h"
#include "profile/formats/trace/annotations.h"
#include "profile/formats/trace/chunk_reader.h"
#include "profile/formats/trace/spans.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

class TraceReader {
 public:
  TraceReader(Input& input, ProfileBuilder& builder)
      : input_(input), builder_(builder), tables_(builder), annotations_(builder) {}

  void read() {
    std::size_t objects = 0;
    bool has_event = false;
    walk([&](const TraceEvent& event, const auto& args) {
      ++objects;
      has_event |= !event.phase.empty() || event.time.has_value();
      read_event(event, args);
    });
    if (objects > 0 && !has_event && input_.is_json_list())
      throw Error("this is not a profile: it is a JSON array, but its items are not trace events");
    tables_.resolve();
    annotations_.apply(tables_);
    add_chunks();
    if (builder_.draft().sample_rows() == 0) read_whole_profiles();
    if (builder_.draft().sample_rows() == 0) read_spans();
  }

 private:
  void walk(const auto& visit) {
    const auto read_list = [&](json::Value events) {
      const bool listed = for_each_event(events, [&](TraceEvent& event, const auto& args) {
        input_.reached(event.position);
        annotations_.number_text_ids(event);
        visit(event, args);
      });
      if (!listed) throw Error("traceEvents: expected an array");
    };
    json::read(input_, [&](json::Value root) {
      if (json::is_array(root)) {
        read_list(root);
      } else {
        json::with_field(root, "traceEvents", read_list);
      }
    });
  }

  /// In old traces, and in a cpuprofile that DevTools saved as a trace, one event holds all
  /// samples.
  void read_whole_profiles() {
    walk([&](const TraceEvent& event, const auto& args) {
      if (event.name != "CpuProfile") return;
      args([&](std::string_view key, json::Value data) {
        if (key != "data") return;
        json::with_field(data, "cpuProfile", [&](json::Value content) {
          V8Profile profile(input_, builder_);
          profile.read(content);
          profile.add_to(annotations_.thread(event.pid, event.tid, profile.pacing()));
        });
      });
    });
  }

  void read_spans() {
    TraceSpans spans(builder_);
    walk([&](const TraceEvent& event, const auto& args) {
      if (event.phase != "B" && event.phase != "E" && event.phase != "X") return;
      if (event.category == kSideTrackCategory) return;
      TraceSpans::Args wanted;
      args([&](std::string_view key, json::Value value) { wanted.read_field(key, value); });
      spans.add(event, wanted);
    });
    spans.finish(annotations_);
  }

  void add_chunks() {
    std::map<std::pair<std::int64_t, std::uint64_t>, std::optional<Duration>> last_start;
    for (const auto& [key, profile] : profiles_) {
      auto& last = last_start[{key.first, profile.tid}];
      last = std::max(last, profile.start);
    }
    for (auto& [key, profile] : profiles_) {
      if (!profile.start) {
        builder_.lose(loss::kBadRecord, profile.chunks.entries());
        continue;
      }
      const MetricId metric = annotations_.metric(profile.metric);
      // Chunks of a metric that is not on the timeline are only drawn. Its samples are in
      // `thread_samples` events.
      if (!builder_.draft()[metric].is_on_timeline()) continue;
      profile.chunks.move_into(
          builder_, tables_,
          {annotations_.thread(key.first, profile.tid, profile.chunks.pacing()), metric,
           annotations_.time(*profile.start),
           profile.start < last_start[{key.first, profile.tid}]});
    }
  }

  struct Sampled {
    /// The tid of the `Profile` event. Chunks carry the id of V8's sampler thread instead.
    std::uint64_t tid = 0;
    std::optional<Duration> start;
    std::int64_t metric = 0;
    ChunkReader chunks;
  };

  void read_event(const TraceEvent& event, const auto& args) {
    using Key = std::string_view;
    if (event.category == kSideTrackCategory) return;
    if (event.category == kCounterCategory) {
      args([&](Key key, json::Value value) { annotations_.read_counter(event, key, value); });
    } else if (event.name == "ProfileChunk") {
      args([&](Key key, json::Value data) {
        if (key != "data") return;
        profile_of(event).chunks.read_chunk(data, event.time.value_or(Duration{}), builder_);
      });
    } else if (event.name == "Profile" && event.phase == "P") {
      Sampled& profile = profile_of(event);
      profile.tid = event.tid;
      profile.start = event.time;
      args([&](Key key, json::Value data) {
        if (key == "data") read_profile_data(data, profile);
      });
    } else if (event.name == "process_name") {
      args([&](Key key, json::Value value) { annotations_.read_process_name(event, key, value); });
    } else if (event.name == "thread_name") {
      args([&](Key key, json::Value value) { annotations_.read_thread_name(event, key, value); });
    } else if (event.name == "stackwire_table") {
      args([&](Key key, json::Value value) {
        if (key == "stackwire") tables_.read_event(value);
      });
    } else if (event.name == "thread_samples") {
      args(
          [&](Key key, json::Value value) { annotations_.read_thread_samples(event, key, value); });
    } else if (event.name == "thread_waits") {
      args([&](Key key, json::Value value) { annotations_.read_thread_waits(event, key, value); });
    } else if (event.name == "thread_blocks") {
      args([&](Key key, json::Value value) { annotations_.read_thread_blocks(event, key, value); });
    } else if (event.name == "TracingStartedInBrowser") {
      args([&](Key key, json::Value value) {
        annotations_.read_tracing_started(event, key, value);
      });
    } else if (event.name == "TimeStamp" || event.name == "stackwire_marker") {
      args([&](Key key, json::Value value) { annotations_.read_time_stamp(key, value); });
    }
  }

  /// V8 counts deltas from `startTime`, which is a few microseconds before the event.
  static void read_profile_data(json::Value data, Sampled& profile) {
    json::for_each_field(data, [&](std::string_view key, json::Value value) {
      if (key == "stackwire") {
        json::with_field(value, "metric", [&](json::Value number) {
          profile.metric = json::integer(number).value_or(0);
        });
      }
      if (key != "startTime") return;
      if (const auto start = json::microseconds(value)) profile.start = start;
    });
  }

  /// Profile ids are unique only within a process.
  Sampled& profile_of(const TraceEvent& event) {
    return profiles_[{event.pid, std::string(event.id)}];
  }

  Input& input_;
  ProfileBuilder& builder_;
  TraceTableReader tables_;
  TraceAnnotations annotations_;
  std::map<std::pair<std::int64_t, std::string>, Sampled> profiles_;
};

}  // namespace

bool is_trace(Input& input) { return input.is_json_list() || input.has_key("traceEvents"); }

void read_trace(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  builder.set_clock(Clock::monotonic);
  repair_event_list(input, builder);
  TraceReader(input, builder).read();
}

}  // namespace stackwire
