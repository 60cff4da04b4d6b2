// The events and their fields:
// https://github.com/openjdk/jdk/blob/master/src/hotspot/share/jfr/metadata/metadata.xml
// https://github.com/async-profiler/async-profiler/blob/master/src/jfrMetadata.cpp

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "profile/base/error.h"
#include "profile/formats/jfr/chunk.h"
#include "profile/formats/jfr/jfr.h"
#include "profile/formats/jfr/sampler_settings.h"
#include "profile/formats/jfr/stacks.h"
#include "profile/model/waits.h"

namespace stackwire {
namespace jfr {
namespace {

constexpr std::string_view kCpuTimeSample = "jdk.CPUTimeSample";
constexpr std::string_view kWallClockSample = "profiler.WallClockSample";

constexpr DiagnosticKind kOnlyJavaCodeSampled{
    "jfr_only_java_code",
    "JFR samples only Java code, and only five threads at a time. CPU time in native code, in the "
    "JVM itself and in any other busy threads is missing."};
constexpr DiagnosticKind kPeriodNotStated{"jfr_period_unknown",
                                          "The recording does not state its sampling period, so it "
                                          "is shown as sample counts instead of time."};
constexpr DiagnosticKind kEventsLeftOut{
    "jfr_events_left_out", "stackwire does not read these event types, which have stacks: {}.",
    Severity::note};
constexpr DiagnosticKind kChunkUnreadable{"jfr_chunk_unreadable", "{}: {}."};

struct AllocationEvent {
  std::string_view type;
  std::string_view metric;
  std::string_view size_field;
};

/// `alloc_space` and `alloc_tlab_space` are different estimates of the same bytes, so they are
/// separate metrics.
constexpr std::array kAllocationEvents = {
    AllocationEvent{"jdk.ObjectAllocationSample", "alloc_space", "weight"},
    AllocationEvent{"jdk.ObjectAllocationInNewTLAB", "alloc_tlab_space", "tlabSize"},
    AllocationEvent{"jdk.ObjectAllocationOutsideTLAB", "alloc_tlab_space", "allocationSize"},
    AllocationEvent{"profiler.LiveObject", "live_sampled_space", "allocationSize"},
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
    WaitEvent{"profiler.NativeLock", WaitCause::lock},
};

bool is_asleep(const Value& sample) { return sample["state"].text() == "STATE_SLEEPING"; }

class JfrReader {
 public:
  explicit JfrReader(ProfileBuilder& builder) : builder_(builder) {}

  void read(const Chunk& chunk) {
    stacks_.emplace(builder_);
    survey(chunk);
    builder_.cover(chunk.bounds());
    chunk.for_each_event([&](std::string_view type, const Value& event) {
      try {
        add_event(chunk, type, event);
      } catch (const Error&) {
        builder_.lose(loss::kBadRecord);
      }
    });
  }

  void report_left_out_events() {
    constexpr std::size_t kMaxListed = 8;
    std::vector<std::pair<std::string, std::uint64_t>> types(left_out_.begin(), left_out_.end());
    std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second; });
    std::string list;
    for (std::size_t i = 0; i < std::min(types.size(), kMaxListed); ++i)
      list += fmt::format("{}{} ({})", i == 0 ? "" : ", ", types[i].first, types[i].second);
    if (types.size() > kMaxListed) list += fmt::format(" and {} more", types.size() - kMaxListed);
    if (!types.empty()) builder_.warn(kEventsLeftOut(list));
  }

 private:
  /// Reads what must be known before the first sample, wherever in the chunk it lies.
  void survey(const Chunk& chunk) {
    std::optional<std::string> running_state;
    bool has_wall_clock_samples = false;
    has_cpu_time_samples_ = false;
    chunk.for_each_event([&](std::string_view type, const Value& event) {
      note_setting(chunk, type, event);
      has_cpu_time_samples_ |= type == kCpuTimeSample;
      has_wall_clock_samples |= type == kWallClockSample;
      if (type == kExecutionSample && !running_state && !is_asleep(event))
        running_state = event["state"].text();
    });
    // A profile without times opens on its first metric, which should not be its allocations.
    if (running_state && !has_cpu_time_samples_)
      builder_.metric(settings_.execution_sample(*running_state).metric);
    if (has_wall_clock_samples) builder_.metric(settings_.wall_clock_sample().metric);
  }

  void note_setting(const Chunk& chunk, std::string_view type, const Value& event) {
    if (type == "jdk.JVMInformation") {
      pid_ = event["pid"].number();
      const std::string command = event["javaArguments"].text();
      builder_.set_name(builder_.process(pid_), command.substr(0, command.find(' ')));
    } else if (type == "jdk.ActiveSetting") {
      settings_.set(chunk.type_name(event["id"].number()), event["name"].text(),
                    event["value"].text());
    }
  }

  void add_event(const Chunk& chunk, std::string_view type, const Value& event) {
    if (type == kCpuTimeSample) {
      const Duration period =
          std::max(chunk.length_of(event["samplingPeriod"].number()), Duration{});
      add_samples(chunk, event, {{std::string(kCpuMetric)}, period.count()}, 1);
    } else if (type == "jdk.CPUTimeSamplesLost") {
      if (const std::int64_t lost = event["lostSamples"].number(); lost > 0)
        builder_.lose(loss::kSamplerBehind, lost);
    } else if (type == kExecutionSample && has_cpu_time_samples_) {
      // The two samplers see the same time, so only the more exact one counts as `cpu`.
      add(chunk, event, {"java_samples", Unit::count}, {.value = 1});
    } else if (type == kExecutionSample) {
      add_execution_sample(chunk, event);
    } else if (type == kWallClockSample) {
      // async-profiler joins up to 1,000 samples of a sleeping thread into one event.
      constexpr std::int64_t kMaxBatch = 1 << 18;
      add_samples(chunk, event, settings_.wall_clock_sample(),
                  std::clamp<std::int64_t>(event["samples"].number(), 1, kMaxBatch));
    } else if (type == "profiler.Malloc") {
      add(chunk, event, {"malloc_space", Unit::bytes},
          {.value = settings_.malloc_bytes(event["size"].number())});
    } else if (type == "jdk.NativeMethodSample") {
      // JFR samples one thread in native code at a time, whether it runs or sleeps, so these
      // samples do not measure time.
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
    } else if (event["stackTrace"]) {
      ++left_out_[std::string(type)];
    }
  }

  void add_execution_sample(const Chunk& chunk, const Value& event) {
    const SampleWeight weight = settings_.execution_sample(event["state"].text());
    if (weight.metric.name == kCpuMetric && !settings_.is_async_profiler())
      builder_.warn(kOnlyJavaCodeSampled());
    add_samples(chunk, event, weight, 1);
  }

  /// Adds an event that stands for `count` samples in a row.
  void add_samples(const Chunk& chunk, const Value& event, const SampleWeight& weight,
                   std::int64_t count) {
    if (weight.metric.name == "samples" || weight.metric.name == "wall_samples")
      builder_.warn(kPeriodNotStated());
    const std::int64_t value = weight.value * count;
    Sample sample{.duration = Duration(weight.metric.is_time() ? value : 0),
                  .count = static_cast<std::uint64_t>(count),
                  .value = value};
    if (weight.metric.name.starts_with(kWallMetric)) {
      sample.labels =
          builder_.with_label(LabelSetId::none, "state", is_asleep(event) ? "sleeping" : "running");
    }
    add(chunk, event, weight.metric, sample);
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
    // A virtual thread has no OS thread id, so it gets its Java id plus an offset above all OS ids.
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
  SamplerSettings settings_;
  /// The number of events of each type that have a stack and are not read.
  std::map<std::string, std::uint64_t> left_out_;
  /// `has_cpu_time_samples_` and `stacks_` belong to the chunk that is being read.
  bool has_cpu_time_samples_ = false;
  std::optional<StackTraces> stacks_;
};

/// Returns the offset of the second chunk, or the size of `bytes`. The JVM copies a chunk's header
/// into the chunk at each flush, so a header counts only if another chunk or the end of the file
/// follows its chunk.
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
      builder.warn(jfr::kChunkUnreadable(input.name(), fault));
    }
    rest.remove_prefix(end);
    input.done_with(rest.data());
  }
  if (!has_read_one) throw Error(first_fault);
  reader.report_left_out_events();
}

}  // namespace stackwire
