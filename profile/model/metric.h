#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stackwire {

enum class MetricId : std::uint32_t {};

enum class Unit : std::uint8_t { nanoseconds, bytes, count };

std::string_view to_string(Unit unit);
std::optional<Unit> parse_unit(std::string_view name);

/// The time for which an asyncio task, a goroutine or a virtual thread was suspended.
inline constexpr std::string_view kAwaitMetric = "await";

/// What the samples of one stream measure, such as `cpu` in nanoseconds or `alloc_space` in bytes.
struct Metric {
  std::string name;
  Unit unit = Unit::nanoseconds;
  /// The unit as a pprof file wrote it, such as "milliseconds" or "objects", kept so that it can be
  /// written back. Values are always stored in `unit`. It is empty for other formats.
  std::string stated_unit;

  [[nodiscard]] bool is_time() const { return unit == Unit::nanoseconds; }
  /// Whether samples may overlap in time. They do for `await`, since many tasks are suspended at
  /// once.
  [[nodiscard]] bool overlaps() const { return is_time() && name == kAwaitMetric; }
  /// Whether a thread's samples follow each other in real time, as a flame chart needs.
  [[nodiscard]] bool is_on_timeline() const { return is_time() && !overlaps(); }
  bool operator==(const Metric&) const = default;
};

/// The time that a thread spent running. It is only for sources that are known to measure that.
inline constexpr std::string_view kCpuMetric = "cpu";
/// The time that passed, whether the thread ran or waited. A sampler that is driven by a real-time
/// timer measures this, as do the profilers of V8, Hermes and Dart.
inline constexpr std::string_view kWallMetric = "wall";
/// The time that a thread spent off every CPU.
inline constexpr std::string_view kWaitMetric = "wait";
/// The suffix of a metric that holds a second source's samples of the same threads, as in
/// `wall_duplicate`. See `profile/model/sampled_twice.h`.
inline constexpr std::string_view kDuplicateSuffix = "_duplicate";

/// The limit on a metric's total in one input, so that sums and differences of a few cannot
/// overflow.
inline constexpr std::int64_t kMaxTotal = std::int64_t{1} << 61;

/// A perf event without its PMU, terms and modifiers, in the syntax of perf-list(1): "cycles" for
/// "cycles:u", "cycles/period=1000/" and "cpu_core/cycles/u".
std::string_view bare_event_name(std::string_view event);

/// The metric that a perf event feeds: `cpu` for cycles and the clocks, else its bare name.
std::string_view metric_of_event(std::string_view event);

}  // namespace stackwire
