#include "profile/base/error.h"
#include "profile/formats/dart/dart.h"
#include "profile/formats/input/json.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/node_table.h"

namespace stackwire {
namespace {

class DartExportReader {
 public:
  DartExportReader(Input& input, ProfileBuilder& builder) : input_(input), builder_(builder) {}

  void read_profile(json::Value profile) {
    json::for_each_field(profile, [&](std::string_view key, json::Value value) {
      if (key == "samplePeriod") period_ = json::microseconds(value).value_or(Duration{});
      if (key == "stackFrames") {
        has_profile_ = json::for_each_field(
            value, [&](std::string_view id, json::Value frame) { read_frame(id, frame); });
      } else if (key == "traceEvents") {
        json::for_each_item(value, [&](json::Value event) { read_event(event); });
      }
    });
  }

  void finish() {
    if (!has_profile_)
      throw Error(
          "this Dart DevTools export has no CPU profile; export one from the CPU Profiler page");
    if (samples_.empty()) return;
    const ThreadIndex isolate =
        identified_thread(builder_, input_.options().identity, found_, Pacing::periodic);
    builder_.set_nominal_period(isolate, period_);
    // An export has no entry for its root, nor for outer frames that DevTools had filtered out.
    for (const auto& [node, id] : parents_) {
      if (const auto parent = node_number(id)) nodes_.set_parent(node, *parent);
    }
    for (const auto& [sample, id] : samples_) {
      const std::optional<std::int64_t> node = node_number(id);
      add_or_lose(builder_, isolate, sample,
                  node ? nodes_.stack_of(*node, builder_) : std::nullopt);
    }
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> node_number(std::string_view id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }

  void read_frame(std::string_view id, json::Value object) {
    FunctionView frame;
    std::string_view parent;
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "name") frame.name = json::text(value).value_or("");
      if (key == "resolvedUrl") frame.url = json::text(value).value_or("");
      if (key == "packageUri") frame.library = json::text(value).value_or("");
      if (key == "sourceLine") frame.line = zero_based(json::int32_or(value, 0));
      if (key == "parent") parent = json::label(value).value_or("");
    });
    if (frame.url.empty() && frame.library.empty()) frame = dart_native_frame(frame.name);
    if (frame.name == "[Truncated]") frame = kTruncatedFunction;
    const std::int64_t node = numbers_.try_emplace(id, std::ssize(numbers_)).first->second;
    nodes_.add(node, builder_.function(frame));
    if (!parent.empty()) parents_.emplace_back(node, parent);
  }

  void read_event(json::Value event) {
    input_.reached(json::position(event));
    std::optional<Duration> time;
    std::string_view node;
    Sample sample;
    json::for_each_field(event, [&](std::string_view key, json::Value value) {
      if (key == "ts") time = json::microseconds(value);
      if (key == "sf") node = json::label(value).value_or("");
      if (key == "pid" && !found_.pid) found_.pid = json::integer(value);
      if (key == "tid" && !found_.tid) found_.tid = json::identifier(value);
      if (key != "args") return;
      json::for_each_field(value, [&](std::string_view field, json::Value tag) {
        if (field != "vmTag" && field != "userTag") return;
        sample.labels =
            builder_.with_label(sample.labels, field == "vmTag" ? kVmTagKey : kUserTagKey,
                                json::text(tag).value_or(""));
      });
    });
    if (!time) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    sample.time = Timestamp(*time);
    samples_.emplace_back(sample, node);
  }

  Input& input_;
  ProfileBuilder& builder_;
  ThreadIdentity found_{.process_name = "dart", .thread_name = "isolate"};
  Duration period_{};
  bool has_profile_ = false;
  NodeTable nodes_;
  boost::unordered_flat_map<std::string_view, std::int64_t, std::hash<std::string_view>> numbers_;
  std::vector<std::pair<std::int64_t, std::string_view>> parents_;
  std::vector<std::pair<Sample, std::string_view>> samples_;
};

/// Matches a profile without DevTools' wrapper, as the VM returned it before `getCpuSamples`
/// existed.
bool is_bare_dart_timeline(Input& input) {
  return input.has_key("stackFrames") && input.has_key("samplePeriod");
}

}  // namespace

bool is_dart_devtools(Input& input) {
  return input.has_key("devToolsSnapshot") || input.has_key("dartDevToolsScreen") ||
         is_bare_dart_timeline(input);
}

void read_dart_devtools(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  builder.set_clock(Clock::monotonic);
  DartExportReader reader(input, builder);
  const auto read = [&](json::Value profile) { reader.read_profile(profile); };
  const bool bare = is_bare_dart_timeline(input);
  json::read(input, [&](json::Value root) {
    if (bare) {
      read(root);
    } else {
      json::for_each_field(root, [&](std::string_view key, json::Value value) {
        if (key == "cpu-profiler" || key == "cpuProfile") read(value);
        if (key == "performance" || key == "timeline") json::with_field(value, "cpuProfile", read);
      });
    }
    reader.finish();
  });
}

}  // namespace stackwire
