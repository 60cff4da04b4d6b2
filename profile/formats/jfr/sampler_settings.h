#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "profile/base/time.h"
#include "profile/model/metric.h"

namespace stackwire::jfr {

inline constexpr std::string_view kExecutionSample = "jdk.ExecutionSample";

/// What one sample measures, and how much of that it stands for.
struct SampleWeight {
  Metric metric;
  std::int64_t value = 1;
};

/// What the `jdk.ActiveSetting` events of a recording say about its samples. The JDK and
/// async-profiler write the same event types, with different settings and meanings. For those of
/// async-profiler, see `writeSettings` in its src/flightRecorder.cpp.
class SamplerSettings {
 public:
  /// A setting holds until it is changed, because async-profiler writes them only in its first
  /// chunk.
  void set(std::string_view event_type, std::string_view name, const std::string& value);

  [[nodiscard]] bool is_async_profiler() const { return !jdk_period_ && (interval_ || wall_); }
  /// Returns the weight of a `jdk.ExecutionSample` of a thread in this state.
  [[nodiscard]] SampleWeight execution_sample(std::string_view state) const;
  [[nodiscard]] SampleWeight wall_clock_sample() const;
  /// The bytes that a sampled `malloc` of this size stands for.
  [[nodiscard]] std::int64_t malloc_bytes(std::int64_t size) const;

 private:
  [[nodiscard]] bool samples_wall_clock() const { return wall_ || event_ == "wall"; }

  std::optional<Duration> jdk_period_;
  /// The other members are async-profiler's options. An interval of 0 means its default.
  std::string event_;
  std::optional<std::int64_t> interval_;
  std::optional<std::int64_t> wall_;
  std::int64_t malloc_interval_ = 0;
};

}  // namespace stackwire::jfr
