#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "profile/model/builder.h"

/// The weights of perf's samples. A sample's period is the number of events that it stands for, so
/// every share matches `perf report`. For cycles, one factor for the whole recording converts
/// periods to time.
namespace stackwire::perf {

/// Finds how fast an event counts while a thread runs. Between two samples of a thread that ran all
/// the time, the second one's period has passed. Every sleep in between makes the event look
/// slower, so the fastest pairs show the true rate.
class RateMeter {
 public:
  void add(std::int32_t tid, Timestamp time, std::uint64_t period);
  /// Returns events per nanosecond, or `nullopt` if no thread has two samples.
  std::optional<double> rate();

 private:
  struct Tick {
    Timestamp time;
    std::int32_t tid = 0;
    float period = 0;
  };
  struct Pair {
    float rate = 0;
    float period = 0;
  };

  std::vector<Pair> pairs();

  std::vector<Tick> ticks_;
};

/// Turns the periods of one event into the unit of its metric.
class PeriodScale {
 public:
  /// `event` is empty if the input does not name it. Without periods, each sample has the period 1.
  PeriodScale(std::string_view event, bool has_periods);

  /// Whether the metric is CPU time rather than a count.
  [[nodiscard]] bool is_time() const { return kind_ != Kind::count; }
  /// Whether `set_rate` must be called before `weight`.
  [[nodiscard]] bool needs_rate() const { return is_time() && kind_ != Kind::clock; }
  /// Sets the rate that a `RateMeter` found, and warns if the times are estimates.
  void set_rate(std::optional<double> rate, ProfileBuilder& builder);

  [[nodiscard]] std::uint64_t weight(std::uint64_t period) const;

 private:
  enum class Kind : std::uint8_t { count, clock, cycles, unnamed, without_periods };

  Kind kind_ = Kind::count;
  double rate_ = 1;
};

/// Places samples that have no timestamps one after another.
class SyntheticTimes {
 public:
  /// Returns the time of the next sample, which has this weight.
  Timestamp next(const PeriodScale& scale, std::uint64_t weight);

 private:
  Timestamp end_;
};

}  // namespace stackwire::perf
