#include "profile/formats/hermes/hermes.h"

#include <charconv>

#include "profile/base/error.h"
#include "profile/formats/input/number_list.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/input/trace_event.h"
#include "profile/formats/to_samples/node_table.h"

namespace stackwire {
namespace {

/// Splits `name(URL:line:column)`. That position is the call site's, and is dropped.
void split_hermes_name(FunctionView& frame) {
  std::string_view text = frame.name;
  if (!take_suffix(text, ")") || !take_position(text) || !take_position(text)) return;
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos) return;
  frame.name = text.substr(0, open);
  frame.url = text.substr(open + 1);
}

/// Parses a quoted integer, and returns -1 for anything else. Hermes writes each sample's time and
/// thread this way, and with millions of samples this is faster than the general functions.
std::int64_t quoted_digits(json::Value value) {
  constexpr std::ptrdiff_t kMostDigits = 15;
  const char* const quote = json::position(value);
  if (*quote != '"') return -1;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(quote + 1, quote + 1 + kMostDigits, number);
  return error == std::errc() && *end == '"' ? static_cast<std::int64_t>(number) : -1;
}

class HermesReader {
 public:
  HermesReader(Input& input, ProfileBuilder& builder) : input_(input), builder_(builder) {}

  void read(json::Value root) {
    json::for_each_field(root, [&](std::string_view key, json::Value value) {
      if (key == "traceEvents") read_names(value);
      if (key == "samples" &&
          !json::for_each_item(value, [&](json::Value sample) { read_sample(sample); })) {
        throw Error("samples: expected an array");
      }
      if (key != "stackFrames") return;
      const bool keyed = json::for_each_field(
          value, [&](std::string_view id, json::Value frame) { read_frame(id, frame); });
      if (!keyed) throw Error("stackFrames: expected an object");
    });
  }

  /// Adds the samples, which were held back because Hermes writes the frames last.
  void add_samples() {
    for (std::size_t i = 0; i < times_.size(); ++i) {
      const std::optional<std::int64_t> node = leaves_[i];
      add_or_lose(builder_, threads_[i], {.time = Timestamp(Duration(*times_[i]))},
                  node ? nodes_.stack_of(*node, builder_) : std::nullopt);
    }
  }

 private:
  /// Even where an empty stack marks idle, nothing is sampled while the app is suspended.
  ThreadIndex thread(std::int64_t pid, std::uint64_t tid) {
    return builder_.thread(builder_.process(pid), tid, Pacing::observed);
  }

  void read_names(json::Value events) {
    for_each_event(events, [&](const TraceEvent& event, const auto& args) {
      args([&](std::string_view key, json::Value value) {
        if (key != "name") return;
        const std::string_view name = json::text(value).value_or("");
        if (event.name == "process_name") builder_.set_name(builder_.process(event.pid), name);
        if (event.name == "thread_name") builder_.set_name(thread(event.pid, event.tid), name);
      });
    });
  }

  void read_frame(std::string_view key, json::Value object) {
    FunctionView frame;
    std::string_view category;
    std::optional<std::int64_t> parent;
    std::int32_t address = kUnknownPosition;
    const bool is_frame =
        json::for_each_field(object, [&](std::string_view field, json::Value value) {
          if (field == "name") frame.name = json::text(value).value_or("");
          if (field == "category") category = json::text(value).value_or("");
          if (field == "parent") parent = json::integer(value);
          if (field == "funcLine") frame.line = zero_based(json::int32_or(value, 0));
          if (field == "funcColumn") frame.column = zero_based(json::int32_or(value, 0));
          if (field == "funcVirtAddr") address = json::int32_or(value, kUnknownPosition);
        });
    const auto id = parse_number<std::int64_t>(key);
    if (!id || !is_frame) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    if (parent) nodes_.set_parent(*id, *parent);
    if (category == "root" || frame.name == kHermesRoot) {
      nodes_.add(*id, std::nullopt);
      return;
    }
    if (category == "Native" || category == "Metadata") {
      frame = hermes_builtin(frame.name);
    } else if (address >= 0 && frame.line < 0) {
      frame.line = 0;
      frame.column = address;
    } else {
      split_hermes_name(frame);
    }
    nodes_.add(*id, builder_.function(frame));
  }

  [[gnu::flatten]] void read_sample(json::Value object) {
    input_.reached(json::position(object));
    std::optional<Duration> time;
    std::optional<std::int64_t> node;
    std::int64_t pid = 0;
    std::uint64_t tid = 0;
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "ts") {
        const std::int64_t digits = quoted_digits(value);
        time = digits >= 0 ? std::chrono::microseconds(digits) : json::microseconds(value);
      } else if (key == "tid") {
        const std::int64_t digits = quoted_digits(value);
        tid = digits >= 0 ? digits : json::identifier(value).value_or(0);
      } else if (key == "sf") {
        node = json::integer(value);
      } else if (key == "pid") {
        pid = json::integer(value).value_or(0);
      }
    });
    if (!time) {
      builder_.lose(loss::kBadRecord);
      return;
    }
    const std::size_t row = times_.size();
    const bool same_thread = std::exchange(last_ids_, std::pair(pid, tid)) == std::pair(pid, tid);
    threads_.append(row, same_thread ? threads_[row - 1] : thread(pid, tid));
    times_.push_back(time->count());
    leaves_.push_back(node);
  }

  Input& input_;
  ProfileBuilder& builder_;
  NodeTable nodes_;
  NumberList times_, leaves_;
  Column<ThreadIndex> threads_;
  std::optional<std::pair<std::int64_t, std::uint64_t>> last_ids_;
};

}  // namespace

FunctionView hermes_builtin(std::string_view name) {
  FunctionKind kind = FunctionKind::native;
  if (take_prefix(name, "[HostFunction]") || take_prefix(name, "[Host Function]")) {
    kind = FunctionKind::host;
  } else if (!take_prefix(name, "[Native]") && name.starts_with('[') && name.ends_with(']')) {
    name = name.substr(1, name.size() - 2);
    kind = name.starts_with("GC") ? FunctionKind::gc : FunctionKind::label;
  }
  take_prefix(name, " ");
  if (name.empty()) name = kind == FunctionKind::host ? "(host function)" : "(native function)";
  return {.kind = kind, .name = name};
}

bool is_hermes(Input& input) {
  if (!input.has_key("stackFrames") || !input.has_key("samples")) return false;
  if (!input.has_empty_list("samples")) return true;
  // Any trace may have both keys. Hermes' own events only name its threads.
  bool has_only_names = true;
  json::read(input, [&](json::Value root) {
    json::with_field(root, "traceEvents", [&](json::Value events) {
      for_each_event(events, [&](const TraceEvent& event, const auto& /*args*/) {
        has_only_names &= event.phase == "M" || event.length == Duration{};
      });
    });
  });
  return has_only_names;
}

void read_hermes(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  builder.set_clock(Clock::monotonic);
  HermesReader reader(input, builder);
  json::read(input, [&](json::Value root) { reader.read(root); });
  input.close_json();
  reader.add_samples();
}

}  // namespace stackwire
