#include "profile/formats/perf/weights.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "profile/formats/perf/events.h"

namespace stackwire::perf {
namespace {

constexpr DiagnosticKind kPeriodsEstimated{
    "periods_estimated",
    "The samples have no periods, so each is counted as {:.3g} ms, the usual time between them. "
    "Run perf script with -F +period to get their exact weights."};
constexpr DiagnosticKind kPeriodsUnknown{
    "periods_unknown",
    "The samples have no periods, so each is shown as 1 ms and only the shares are reliable. Run "
    "perf script with -F +period to get real times."};
constexpr DiagnosticKind kEventUnknown{
    "event_unknown",
    "The input does not name its event. It is shown as CPU time, but only the shares are reliable. "
    "Run perf script with -F +event to include the name."};
constexpr DiagnosticKind kClockRateUnknown{
    "clock_rate_unknown",
    "The CPU's clock rate cannot be measured from these samples. Cycles are converted to time at 3 "
    "GHz, so only the shares are reliable."};
constexpr DiagnosticKind kClockRateLow{
    "clock_rate_low",
    "Cycles are converted to time at {:.0f} MHz, the rate measured between samples. If the CPU is "
    "faster than that, the threads slept between samples, and only the shares are reliable."};

}  // namespace

void RateMeter::add(std::int32_t tid, Timestamp time, std::uint64_t period) {
  if (tid > 0) ticks_.push_back({time, tid, static_cast<float>(period)});
}

std::vector<RateMeter::Pair> RateMeter::pairs() {
  // perf starts with a period of 1, and until it has found a better one its interrupts come back to
  // back. Their spacing is that of the interrupt handler.
  constexpr Duration kShortestSpacing = std::chrono::microseconds(20);
  // perf writes each CPU's samples in turn, so those of a thread that migrates are out of order.
  std::ranges::sort(ticks_, {}, [](const Tick& tick) { return std::pair(tick.tid, tick.time); });
  std::vector<Pair> pairs;
  for (std::size_t i = 1; i < ticks_.size(); ++i) {
    const Tick& tick = ticks_[i];
    const Duration spacing = tick.time - ticks_[i - 1].time;
    if (tick.tid == ticks_[i - 1].tid && spacing >= kShortestSpacing && tick.period > 0)
      pairs.push_back({tick.period / static_cast<float>(spacing.count()), tick.period});
  }
  return pairs;
}

std::optional<double> RateMeter::rate() {
  std::vector<Pair> all = pairs();
  if (all.empty()) return std::nullopt;
  std::ranges::sort(all, {}, &Pair::rate);
  const auto quantile = [](std::span<const Pair> sorted, double share) {
    double events = 0;
    for (const Pair& pair : sorted) events += pair.period;
    events *= share;
    for (const Pair& pair : sorted) {
      events -= pair.period;
      if (events <= 0) return pair.rate;
    }
    return sorted.back().rate;
  };
  // The very fastest pairs are too fast: each CPU has a counter of its own for the thread, which
  // can be nearly full when the thread moves there. Clock rates vary too, so the result is the
  // median of the pairs that are at least half as fast as the fast ones.
  const float fast = quantile(all, 0.9);
  return quantile({std::ranges::lower_bound(all, fast / 2, {}, &Pair::rate), all.end()}, 0.5);
}

PeriodScale::PeriodScale(std::string_view event, bool has_periods) {
  if (!event.empty() && metric_of_event(event) != kCpuMetric) return;
  if (!has_periods) {
    kind_ = Kind::without_periods;
  } else if (event.empty()) {
    kind_ = Kind::unnamed;
  } else {
    kind_ = is_clock_event(event) ? Kind::clock : Kind::cycles;
  }
}

void PeriodScale::set_rate(std::optional<double> rate, ProfileBuilder& builder) {
  // The clock rates are in cycles per nanosecond, which is GHz.
  constexpr double kUsualClock = 3;
  constexpr double kSlowClock = 0.4;
  constexpr double kSlowestClock = 0.05;
  constexpr double kOneAMillisecond = 1e-6;
  if (kind_ == Kind::without_periods) {
    rate_ = rate.value_or(kOneAMillisecond);
    builder.warn(rate ? kPeriodsEstimated(kOneAMillisecond / rate_) : kPeriodsUnknown());
  } else if (kind_ == Kind::unnamed) {
    rate_ = rate.value_or(1);
    builder.warn(kEventUnknown());
  } else if (!rate || *rate < kSlowestClock) {
    rate_ = kUsualClock;
    builder.warn(kClockRateUnknown());
  } else {
    rate_ = *rate;
    if (rate_ >= kSlowClock) return;
    builder.warn(kClockRateLow(rate_ * 1000));
  }
}

std::uint64_t PeriodScale::weight(std::uint64_t period) const {
  constexpr auto kMost = static_cast<std::uint64_t>(kMaxTotal);
  if (!needs_rate()) return std::min(period, kMost);
  return std::llround(std::min(static_cast<double>(period) / rate_, static_cast<double>(kMost)));
}

Timestamp SyntheticTimes::next(const PeriodScale& scale, std::uint64_t weight) {
  const Duration length = scale.is_time() ? Duration(weight) : std::chrono::milliseconds(1);
  return std::exchange(end_, std::min(end_ + length, Timestamp(kMaxTime)));
}

}  // namespace stackwire::perf
