#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/formats/dart/dart.h"
#include "profile/formats/input/json.h"
#include "profile/formats/input/parsing.h"

namespace stackwire {
namespace {

/// Closures nested deeper than this lose the outer part of their name.
constexpr int kMaxDartOwners = 32;

void read_dart_location(json::Value location, Function& frame) {
  json::for_each_field(location, [&](std::string_view key, json::Value value) {
    if (key == "line") frame.line = zero_based(json::int32_or(value, 0));
    if (key == "column") frame.column = zero_based(json::int32_or(value, 0));
    if (key != "script") return;
    json::with_field(value, "uri",
                     [&](json::Value uri) { frame.url = json::text(uri).value_or(""); });
  });
}

/// A function, or the function, class or library that owns one. The name includes the owners'.
// NOLINTNEXTLINE(misc-no-recursion): kMaxDartOwners bounds it.
Function read_dart_object(json::Value object, int depth) {
  Function own;
  Function owner;
  std::string_view type;
  std::string_view uri;
  if (depth > kMaxDartOwners || !json::is_object(object)) return own;
  for (simdjson::ondemand::field field : object.get_object()) {
    const std::string_view key = json::detail::key_of(field);
    if (key == "type") type = json::text(field.value()).value_or("");
    if (key == "uri") uri = json::text(field.value()).value_or("");
    if (key == "name") own.name = json::text(field.value()).value_or("");
    if (key == "location") read_dart_location(field.value(), own);
    if (key == "owner" || key == "library") owner = read_dart_object(field.value(), depth + 1);
  }
  if (type.ends_with("Library")) return {.library = std::string(uri)};
  own.library = std::move(owner.library);
  if (own.name == "::") own.name.clear();  // The class of a library's top-level functions.
  // A constructor has its class in its name already.
  const bool qualified = own.name == owner.name || own.name.starts_with(owner.name + '.');
  if (!owner.name.empty() && (!qualified || owner.name.ends_with('>')))
    own.name = owner.name + '.' + own.name;
  return own;
}

std::optional<Function> read_dart_function(json::Value entry) {
  std::optional<Function> frame;
  std::string_view kind = "Dart";
  std::string_view url;
  json::for_each_field(entry, [&](std::string_view key, json::Value value) {
    if (key == "kind") kind = json::text(value).value_or(kind);
    if (key == "resolvedUrl") url = json::text(value).value_or("");
    if (key == "function" && json::is_object(value)) frame = read_dart_object(value, 0);
  });
  if (!frame) return std::nullopt;
  if (kind == "Native" || kind == "Stub") return dart_native_frame(frame->name).as<std::string>();
  if (kind == "Tag") frame->kind = FunctionKind::label;
  if (!url.empty()) frame->url = url;
  return frame;
}

class DartReader {
 public:
  DartReader(Input& input, ProfileBuilder& builder) : input_(input), builder_(builder) {}

  void read_tables(json::Value root) {
    json::for_each_field(root, [&](std::string_view key, json::Value value) {
      if (key == "pid") found_.pid = json::integer(value);
      if (key == "samplePeriod") period_ = json::microseconds(value).value_or(Duration{});
      if (key != "functions") return;
      json::for_each_item(
          value, [&](json::Value entry) { functions_.push_back({read_dart_function(entry)}); });
    });
  }

  void read_samples(json::Value samples) {
    const bool listed =
        json::for_each_item(samples, [&](json::Value sample) { read_sample(sample); });
    if (!listed) throw Error("samples: expected an array");
  }

 private:
  /// Most functions in the table are in no stack, and stay out of the profile.
  struct DartFunction {
    std::optional<Function> frame;
    std::optional<FunctionId> id;
  };

  /// An isolate moves between threads, so it gets the id of the first thread that it was sampled
  /// on.
  ThreadIndex isolate() {
    if (!isolate_) {
      isolate_ = identified_thread(builder_, input_.options().identity, found_, Pacing::periodic);
      builder_.set_nominal_period(*isolate_, period_);
    }
    return *isolate_;
  }

  bool read_stack(json::Value indexes) {
    bool whole = true;
    const bool listed = json::for_each_item(indexes, [&](json::Value item) {
      const auto index = static_cast<std::size_t>(json::integer(item).value_or(-1));
      whole = whole && index < functions_.size() && functions_[index].frame;
      if (!whole) return;
      DartFunction& function = functions_[index];
      if (!function.id) function.id = builder_.function(view(*function.frame));
      stack_.push_back(*function.id);
    });
    return listed && whole;
  }

  void read_sample(json::Value object) {
    input_.reached(json::position(object));
    std::optional<Duration> time;
    std::string_view vm_tag;
    Sample sample;
    bool has_stack = false;
    bool truncated = false;
    bool exit_frame = false;
    bool is_allocation = false;
    stack_.clear();
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "timestamp") time = json::microseconds(value);
      if (key == "tid" && !isolate_) found_.tid = json::identifier(value);
      if (key == "vmTag") vm_tag = json::text(value).value_or("");
      if (key == "userTag")
        sample.labels =
            builder_.with_label(LabelSetId::none, kUserTagKey, json::text(value).value_or(""));
      if (key == "stack") has_stack = read_stack(value);
      if (key == "truncated") truncated = json::is_true(value);
      if (key == "nativeEntryTag" || key == "runtimeEntryTag") exit_frame |= json::is_true(value);
      if (key == "classId") is_allocation = true;
    });
    if (!time) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    sample.time = Timestamp(*time);
    sample.labels = builder_.with_label(sample.labels, kVmTagKey, vm_tag);
    if (is_allocation && has_stack) {
      // `getAllocationTraces` has a sample for each object of a traced class, and no sizes.
      sample.stack = builder_.stack(stack_, truncated);
      sample.value = 1;
      builder_.add_sample(isolate(), builder_.metric({"alloc_objects", Unit::count}), sample);
      return;
    }
    add_or_lose(builder_, isolate(), sample,
                has_stack ? std::optional(stack(vm_tag, truncated, exit_frame)) : std::nullopt);
  }

  StackId stack(std::string_view vm_tag, bool truncated, bool exit_frame) {
    if (vm_tag == "Idle") return StackId::idle;
    const StackId called = builder_.stack(stack_, truncated);
    // With --profile_vm the stack goes on into the runtime, and ends where the time was spent.
    const bool ends_in_dart =
        !stack_.empty() && builder_.draft()[stack_.front()].kind == FunctionKind::script;
    return exit_frame && ends_in_dart ? builder_.with_exit_frame(called, vm_tag) : called;
  }

  Input& input_;
  ProfileBuilder& builder_;
  ThreadIdentity found_{.process_name = "dart", .thread_name = "isolate"};
  Duration period_{};
  std::optional<ThreadIndex> isolate_;
  std::vector<DartFunction> functions_;
  std::vector<FunctionId> stack_;
};

}  // namespace

FunctionView dart_native_frame(std::string_view name) {
  FunctionView frame{.kind = FunctionKind::native, .name = name};
  if (!take_prefix(frame.name, "[Native] ")) return frame;
  if (const std::size_t plus = frame.name.rfind("+0x"); plus != std::string_view::npos) {
    frame.library = frame.name.substr(0, plus);
    frame.name = file_name(frame.name);
  }
  return frame;
}

bool is_dart(Input& input) { return input.has_key("functions") && input.has_key("samples"); }

void read_dart(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  builder.set_clock(Clock::monotonic);
  DartReader reader(input, builder);
  json::read(input, [&](json::Value root) { reader.read_tables(root); });
  json::read(input, [&](json::Value root) {
    json::with_field(root, "samples", [&](json::Value samples) { reader.read_samples(samples); });
  });
}

}  // namespace stackwire
