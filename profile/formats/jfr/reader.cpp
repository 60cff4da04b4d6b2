// The events and their fields:
// https://github.com/openjdk/jdk/blob/master/src/hotspot/share/jfr/metadata/metadata.xml

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/jfr/chunk.h"
#include "profile/formats/jfr/jfr.h"
#include "profile/formats/jfr/stacks.h"
#include "profile/formats/to_samples/units.h"
#include "profile/model/waits.h"

namespace stackwire {
namespace jfr {
namespace {

constexpr std::string_view kExecutionSample = "jdk.ExecutionSample";

struct AllocationEvent {
  std::string_view type;
  std::string_view metric;
  std::string_view size_field;
};

/// The first and the other two are different estimates of the same bytes, so they are never added.
constexpr std::array kAllocationEvents = {
    AllocationEvent{"jdk.ObjectAllocationSample", "alloc_space", "weight"},
    AllocationEvent{"jdk.ObjectAllocationInNewTLAB", "alloc_tlab_space", "tlabSize"},
    AllocationEvent{"jdk.ObjectAllocationOutsideTLAB", "alloc_tlab_space", "allocationSize"},
};

struct WaitEvent {
  std::string_view type;
  WaitCause cause;
  std::string_view class_field;
  std::string_view other_thread_field;
};

constexpr std::array kWaitEvents = {
    WaitEvent{"jdk.JavaMonitorEnter", WaitCause::lock, "monitorClass", "previousOwner"},
    WaitEvent{"jdk.JavaMonitorWait", WaitCause::condition, "monitorClass", "notifier"},
    WaitEvent{"jdk.ThreadPark", WaitCause::condition, "parkedClass"},
    WaitEvent{"jdk.ThreadSleep", WaitCause::sleep},
};

/// A setting such as "20 ms". Nothing for one that is no length.
std::optional<Duration> parse_period(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_number<std::int32_t>(text.substr(0, digits));
  const std::optional<Duration> unit = time_unit(without_blanks(text.substr(digits)));
  return count > 0 && unit ? scaled(*count, *unit) : std::nullopt;
}

class JfrReader {
 public:
  explicit JfrReader(ProfileBuilder& builder) : builder_(builder) {}

  void read(const Chunk& chunk) {
    stacks_.emplace(builder_);
    chunk.for_each_event(
        [&](std::string_view type, const Value& event) { note_setting(chunk, type, event); });
    builder_.cover(chunk.bounds());
    chunk.for_each_event([&](std::string_view type, const Value& event) {
      try {
        add_event(chunk, type, event);
      } catch (const Error&) {
        builder_.lose(loss::kBadRecord);
      }
    });
  }

 private:
  void note_setting(const Chunk& chunk, std::string_view type, const Value& event) {
    if (type == "jdk.JVMInformation") {
      pid_ = event["pid"].number();
      const std::string command = event["javaArguments"].text();
      builder_.set_name(builder_.process(pid_), command.substr(0, command.find(' ')));
    } else if (type == "jdk.ActiveSetting" && event["name"].text() == "period" &&
               chunk.type_name(event["id"].number()) == kExecutionSample) {
      if (const std::optional<Duration> period = parse_period(event["value"].text()))
        period_ = period;
    }
  }

  void add_event(const Chunk& chunk, std::string_view type, const Value& event) {
    if (type == kExecutionSample && period_) {
      builder_.warn(
          "JFR samples only Java code, and only five threads at a time. So CPU time in native "
          "code, in the JVM itself and in further busy threads is missing.");
      add(chunk, event, {std::string(kCpuMetric)},
          {.duration = *period_, .value = period_->count()});
    } else if (type == kExecutionSample) {
      builder_.warn(
          "The recording does not state its sampling period, so its samples are only counted.");
      add(chunk, event, {"samples", Unit::count}, {.value = 1});
    } else if (type == "jdk.NativeMethodSample") {
      // One thread in native code is sampled at a time, whether it runs or sleeps, so this is no
      // time.
      add(chunk, event, {"native_samples", Unit::count}, {.value = 1});
    } else if (const auto* allocation =
                   std::ranges::find(kAllocationEvents, type, &AllocationEvent::type);
               allocation != kAllocationEvents.end()) {
      add(chunk, event, {std::string(allocation->metric), Unit::bytes},
          {.value = std::clamp<std::int64_t>(event[allocation->size_field].number(), 0, kMaxTotal),
           .labels =
               builder_.with_label(LabelSetId::none, "class", class_name(event["objectClass"]))});
    } else if (const auto* wait = std::ranges::find(kWaitEvents, type, &WaitEvent::type);
               wait != kWaitEvents.end()) {
      add_wait(chunk, event, *wait);
    }
  }

  /// JFR leaves out the waits below a threshold, so these are samples, and say nothing of the rest
  /// of a thread's time.
  void add_wait(const Chunk& chunk, const Value& event, const WaitEvent& kind) {
    const std::string object = class_name(event[kind.class_field]);
    const bool is_lock = object.starts_with("java.util.concurrent.locks.") &&
                         object.find("Condition") == std::string::npos;
    const LabelSetId labels = wait_labels(builder_, is_lock ? WaitCause::lock : kind.cause, object);
    const Duration length = std::max(chunk.length_of(event["duration"].number()), Duration{});
    add(chunk, event, {std::string(kWaitMetric)},
        {.duration = length,
         .value = length.count(),
         .labels = builder_.with_label(labels, "ended_by",
                                       event[kind.other_thread_field]["javaName"].text())});
  }

  void add(const Chunk& chunk, const Value& event, Metric metric, Sample sample) {
    sample.time = chunk.time_of(event["startTime"].number());
    sample.stack = stacks_->stack_of(event["stackTrace"]);
    const Value sampled = event["sampledThread"];
    builder_.add_sample(thread_of(sampled ? sampled : event["eventThread"]),
                        builder_.metric(std::move(metric)), sample);
  }

  ThreadIndex thread_of(const Value& thread) {
    // A virtual thread has no id of the system's, so its Java id is put above those.
    constexpr std::uint64_t kVirtualThreads = std::uint64_t{1} << 32;
    auto tid = static_cast<std::uint64_t>(thread["osThreadId"].number());
    if (tid == 0) tid = kVirtualThreads + thread["javaThreadId"].number();
    const ThreadIndex index = builder_.thread(builder_.process(pid_), tid, Pacing::stated);
    if (builder_.draft()[index].name.empty()) {
      builder_.set_name(index, thread["osName"].text());
      builder_.set_name(index, thread["javaName"].text());
    }
    return index;
  }

  ProfileBuilder& builder_;
  std::int64_t pid_ = 0;
  std::optional<Duration> period_;
  /// Those of the chunk that is being read.
  std::optional<StackTraces> stacks_;
};

/// Where the second chunk starts, or the end. The JVM copies a chunk's header into it at each
/// flush, so a true one is told by what follows its chunk.
std::size_t start_of_next_chunk(std::string_view bytes) {
  for (std::size_t at = 0; (at = bytes.find(kMagic, at + 1)) != bytes.npos;) {
    const std::optional<std::size_t> size = Chunk::size_at(bytes.substr(at));
    if (size && (at + *size == bytes.size() || bytes.substr(at + *size).starts_with(kMagic)))
      return at;
  }
  return bytes.size();
}

}  // namespace
}  // namespace jfr

bool is_jfr(Input& input) { return input.data().starts_with(jfr::kMagic); }

void read_jfr(Input& input, ProfileBuilder& builder) {
  builder.set_clock(Clock::wall);
  jfr::JfrReader reader(builder);
  std::string first_fault;
  bool has_read_one = false;
  for (std::string_view rest = input.data(); !rest.empty();) {
    const std::size_t offset = input.data().size() - rest.size();
    const std::optional<std::size_t> size = jfr::Chunk::size_at(rest);
    // A chunk that does not say where it ends lasts until the next one begins.
    const std::size_t end = size ? *size : jfr::start_of_next_chunk(rest);
    const bool is_cut = !size && end == rest.size();
    try {
      if (!size) throw Error(is_cut ? "it is cut short" : "its header is damaged");
      reader.read(jfr::Chunk(rest.substr(0, *size)));
      has_read_one = true;
    } catch (const Error& error) {
      const std::string fault =
          fmt::format("the chunk at byte {} cannot be read: {}", offset, error.what());
      if (first_fault.empty()) first_fault = fault;
      builder.lose(is_cut ? loss::kInputCutShort : loss::kBadRecord);
      builder.warn(fmt::format("{}: {}.", input.name(), fault));
    }
    rest.remove_prefix(end);
    input.done_with(rest.data());
  }
  if (!has_read_one) throw Error(first_fault);
}

}  // namespace stackwire
