#include "profile/formats/neutral/neutral.h"

#include "profile/base/error.h"
#include "profile/formats/input/json.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kBadSample{"bad_sample",
                                    "Invalid samples were skipped. The first is samples[{}]: {}."};
constexpr DiagnosticKind kBadFrameField{"bad_frame_field",
                                        "A frame's {} is not a string, and was left out."};
constexpr DiagnosticKind kUnknownFrameKind{
    "unknown_frame_kind", "The frame kind '{}' is unknown, and was read as JSFunction."};

std::optional<FunctionKind> neutral_kind(std::string_view name) {
  if (name == "JSFunction") return FunctionKind::script;
  if (name == "NativeFunction") return FunctionKind::native;
  if (name == "HostFunction") return FunctionKind::host;
  if (name == "GarbageCollector") return FunctionKind::gc;
  if (name == "WasmFunction") return FunctionKind::wasm;
  return std::nullopt;
}

class NeutralReader {
 public:
  explicit NeutralReader(ProfileBuilder& builder) : builder_(builder) {}

  /// The keys come in any order, so everything that samples refer to is read in a pass before them.
  void read_tables(json::Value root) {
    std::int64_t pid = 0;
    std::string_view runtime;
    std::vector<std::pair<std::uint64_t, std::string_view>> threads;
    json::for_each_field(root, [&](std::string_view key, json::Value value) {
      if (key == "runtimeName") runtime = json::text(value).value_or("");
      if (key == "processId") pid = json::integer(value).value_or(0);
      if (key == "frames") {
        json::for_each_item(value,
                            [&](json::Value frame) { frames_.push_back(read_frame(frame)); });
      }
      if (key == "threads") {
        json::for_each_item(value, [&](json::Value thread) { read_thread(thread, threads); });
      }
    });
    process_ = builder_.process(pid);
    builder_.set_name(process_, runtime);
    for (const auto& [tid, name] : threads) builder_.set_name(thread(tid), name);
  }

  void read_samples(json::Value root) {
    json::for_each_field(root, [&](std::string_view key, json::Value samples) {
      if (key != "samples") return;
      std::size_t index = 0;
      const bool listed = json::for_each_item(samples, [&](json::Value sample) {
        if (const std::string_view fault = read_sample(sample); !fault.empty()) skip(index, fault);
        ++index;
      });
      if (!listed) throw Error("samples: expected an array");
    });
  }

 private:
  ThreadIndex thread(std::uint64_t tid) { return builder_.thread(process_, tid, Pacing::observed); }

  void skip(std::size_t index, std::string_view fault) {
    builder_.lose(loss::kBadRecord);
    if (std::exchange(has_skipped_, true)) return;
    builder_.warn(kBadSample(index, fault));
  }

  static void read_thread(json::Value thread,
                          std::vector<std::pair<std::uint64_t, std::string_view>>& threads) {
    std::optional<std::uint64_t> tid;
    std::string_view name;
    json::for_each_field(thread, [&](std::string_view key, json::Value value) {
      if (key == "threadId") tid = json::identifier(value);
      if (key == "name") name = json::text(value).value_or("");
    });
    if (tid) threads.emplace_back(*tid, name);
  }

  std::string_view frame_text(std::string_view key, json::Value value) {
    if (value.type() == simdjson::ondemand::json_type::null) return {};
    const std::optional<std::string_view> text = json::text(value);
    if (!text) builder_.warn(kBadFrameField(key));
    return text.value_or("");
  }

  std::optional<FunctionId> read_frame(json::Value object) {
    FunctionView frame;
    std::string_view kind = "JSFunction";
    const bool is_frame =
        json::for_each_field(object, [&](std::string_view key, json::Value value) {
          if (key == "kind") kind = json::text(value).value_or(kind);
          if (key == "functionName") frame.name = frame_text(key, value);
          if (key == "scriptId") frame.script_id = json::int32_or(value, 0);
          if (key == "scriptURL") frame.url = frame_text(key, value);
          if (key == "lineNumber") frame.line = json::int32_or(value, kUnknownPosition);
          if (key == "columnNumber") frame.column = json::int32_or(value, kUnknownPosition);
        });
    if (!is_frame) return std::nullopt;
    if (const auto known = neutral_kind(kind)) {
      frame.kind = *known;
    } else {
      builder_.warn(kUnknownFrameKind(kind));
    }
    if (frame.kind == FunctionKind::gc && frame.name.empty()) frame.name = kGarbageCollectorName;
    return builder_.function(frame);
  }

  std::optional<FunctionId> read_entry(json::Value entry) {
    if (json::is_object(entry)) return read_frame(entry);
    const std::optional<std::uint64_t> index = json::identifier(entry);
    return index && *index < frames_.size() ? frames_[*index] : std::nullopt;
  }

  /// Returns what is wrong with the sample, or an empty view if it was read.
  std::string_view read_sample(json::Value object) {
    std::optional<Duration> time;
    std::optional<std::uint64_t> tid = 0;
    Sample sample;
    bool has_stack = false;
    bool bad_entry = false;
    bool truncated = false;
    bool exit_frame = false;
    call_stack_.clear();
    const auto add_tag = [&](std::string_view label_key, json::Value name) {
      sample.labels = builder_.with_label(sample.labels, label_key, json::label(name).value_or(""));
    };
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "timestamp") time = json::microseconds(value);
      if (key == "threadId") tid = json::identifier(value);
      if (key == "vmTag") add_tag(kVmTagKey, value);
      if (key == "userTag") add_tag(kUserTagKey, value);
      if (key == "fiberId") add_tag(kFiberKey, value);
      if (key == "truncated") truncated = json::is_true(value);
      if (key == "exitFrame") exit_frame = json::is_true(value);
      if (key != "callStack") return;
      has_stack = json::for_each_item(value, [&](json::Value entry) {
        const std::optional<FunctionId> frame = read_entry(entry);
        if (frame) call_stack_.push_back(*frame);
        bad_entry |= !frame;
      });
    });
    if (!time) return "timestamp is missing or is not a number of microseconds";
    if (!tid) return "threadId is not an integer";
    sample.time = Timestamp(*time);
    if (!has_stack || bad_entry) {
      // The sample before must not stretch over this one's time.
      builder_.add_sample(thread(*tid), {.time = sample.time, .count = 0});
      return has_stack ? "callStack has an entry that is neither a frame nor an index into frames"
                       : "callStack is missing or is not an array";
    }
    sample.stack = builder_.stack(call_stack_, truncated);
    if (exit_frame) {
      sample.stack = builder_.with_exit_frame(
          sample.stack, builder_.draft().label_value(sample.labels, kVmTagKey));
    }
    builder_.add_sample(thread(*tid), sample);
    return {};
  }

  ProfileBuilder& builder_;
  ProcessIndex process_{};
  std::vector<std::optional<FunctionId>> frames_;
  std::vector<FunctionId> call_stack_;
  bool has_skipped_ = false;
};

}  // namespace

bool is_named_neutral(Input& input) {
  return input.has_key("samples") && (input.has_key("runtimeName") || input.has_key("processId"));
}

bool is_neutral(Input& input) {
  if (!input.has_key("samples")) return false;
  if (is_named_neutral(input)) return true;
  if (input.has_empty_list("samples")) return !input.has_key("traceEvents");
  // Other formats have `samples` too, but none has a `callStack` in them.
  bool has_call_stack = false;
  json::read(input, [&](json::Value root) {
    json::for_each_field(root, [&](std::string_view key, json::Value samples) {
      if (key != "samples") return;
      json::for_each_item(samples, [&](json::Value sample) {
        if (has_call_stack) return;
        json::for_each_field(sample, [&](std::string_view field, json::Value) {
          has_call_stack |= field == "callStack";
        });
      });
    });
  });
  return has_call_stack;
}

void read_neutral(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  NeutralReader reader(builder);
  json::read(input, [&](json::Value root) { reader.read_tables(root); });
  json::read(input, [&](json::Value root) { reader.read_samples(root); });
}

}  // namespace stackwire
