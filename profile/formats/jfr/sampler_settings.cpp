#include "profile/formats/jfr/sampler_settings.h"

#include <algorithm>
#include <array>

#include "profile/base/scanning.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/units.h"

namespace stackwire::jfr {
namespace {

constexpr Duration kDefaultCpuInterval = std::chrono::milliseconds(10);
constexpr Duration kDefaultWallInterval = std::chrono::milliseconds(50);

/// Parses a setting such as "20 ms". Returns `nullopt` if it is not a duration.
std::optional<Duration> parse_period(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_number<std::int32_t>(text.substr(0, digits));
  const std::optional<Duration> unit = time_unit(without_blanks(text.substr(digits)));
  return count > 0 && unit ? scaled(*count, *unit) : std::nullopt;
}

/// The limit is over an hour in nanoseconds, and keeps the weight of a batch from overflowing.
std::optional<std::int64_t> parse_interval(std::string_view text) {
  constexpr std::int64_t kMaxInterval = std::int64_t{1} << 42;
  const auto interval = parse_number<std::int64_t>(text);
  return interval >= 0 && interval <= kMaxInterval ? interval : std::nullopt;
}

}  // namespace

void SamplerSettings::set(std::string_view event_type, std::string_view name,
                          const std::string& value) {
  if (event_type == "jdk.ActiveRecording" && name == "version") *this = {};
  if (event_type == "jdk.ActiveRecording" && name == "event") event_ = value;
  if (event_type == "profiler.Malloc" && name == "nativemem")
    malloc_interval_ = parse_interval(value).value_or(0);
  if (event_type != kExecutionSample) return;
  if (name == "interval" || name == "wall") {
    (name == "wall" ? wall_ : interval_) = parse_interval(value);
    jdk_period_.reset();
  } else if (name == "period" && parse_period(value)) {
    jdk_period_ = parse_period(value);
  }
}

SampleWeight SamplerSettings::execution_sample(std::string_view state) const {
  // Only the wall clock sampler finds sleeping threads. When it runs together with the CPU sampler,
  // the CPU samples have the default state.
  if (is_async_profiler() && samples_wall_clock() && state != "STATE_DEFAULT")
    return wall_clock_sample();
  if (state == "STATE_SLEEPING") return {{"sleeping_samples", Unit::count}};
  if (jdk_period_) return {{std::string(kCpuMetric)}, jdk_period_->count()};
  if (event_ == "wall") return wall_clock_sample();

  constexpr std::array<std::string_view, 5> kCpuClocks = {"", "cpu", "cpu-clock", "ctimer",
                                                          "itimer"};
  if (interval_ && std::ranges::count(kCpuClocks, event_) > 0)
    return {{std::string(kCpuMetric)}, *interval_ > 0 ? *interval_ : kDefaultCpuInterval.count()};
  // Any other event, such as cache-misses or a method's name, is counted.
  if (interval_ > 0) return {{event_, Unit::count}, *interval_};
  return {{"samples", Unit::count}};
}

SampleWeight SamplerSettings::wall_clock_sample() const {
  const std::optional<std::int64_t> interval = wall_ ? wall_ : interval_;
  if (!interval) return {{"wall_samples", Unit::count}};
  return {{std::string(kWallMetric)}, *interval > 0 ? *interval : kDefaultWallInterval.count()};
}

std::int64_t SamplerSettings::malloc_bytes(std::int64_t size) const {
  // A call is sampled whenever the sum of all sizes passes a multiple of the interval.
  return std::clamp(size, malloc_interval_, kMaxTotal);
}

}  // namespace stackwire::jfr
