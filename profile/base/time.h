#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace stackwire {

using Duration = std::chrono::nanoseconds;

/// The time axis of a profile. `Clock` says which real clock it comes from.
struct Timeline {
  using duration = Duration;
};
using Timestamp = std::chrono::time_point<Timeline, Duration>;

enum class Clock : std::uint8_t {
  monotonic,  ///< CLOCK_MONOTONIC of the machine that recorded.
  wall,       ///< Time since the Unix epoch.
  own,        ///< Real time, from an origin that only the producer knew.
  none,       ///< The input had no timestamps. Durations are real, but order is not.
};

std::string_view to_string(Clock clock);
std::optional<Clock> parse_clock(std::string_view name);

/// No time or length is further from zero than this (73 years), so sums of three cannot overflow.
inline constexpr Duration kMaxTime{std::int64_t{1} << 61};

/// From `start` up to, and not including, `end`.
struct TimeRange {
  Timestamp start;
  Timestamp end;

  [[nodiscard]] Duration length() const { return end - start; }
  [[nodiscard]] bool contains(Timestamp time) const { return start <= time && time < end; }
  bool operator==(const TimeRange&) const = default;
};

/// The part of `range` that lies in `window`. A range of no length is kept if its start does.
inline std::optional<TimeRange> clip(TimeRange range, TimeRange window) {
  const bool overlaps = range.start < window.end && range.end > window.start;
  if (!overlaps && !window.contains(range.start)) return std::nullopt;
  return TimeRange{std::max(range.start, window.start), std::min(range.end, window.end)};
}

/// Extends `range` to include `other`.
inline void widen(std::optional<TimeRange>& range, TimeRange other) {
  range = range ? TimeRange{std::min(range->start, other.start), std::max(range->end, other.end)}
                : other;
}

/// The current time on a timeline whose clock is `Clock::monotonic`.
inline Timestamp monotonic_now() {
  return Timestamp{std::chrono::steady_clock::now().time_since_epoch()};
}

/// Rounds half up, so that moving a time by whole microseconds never changes its rounding.
inline std::int64_t to_microseconds(Duration length) {
  return std::chrono::floor<std::chrono::microseconds>(length + Duration{500}).count();
}

}  // namespace stackwire
