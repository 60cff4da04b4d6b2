#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "profile/model/builder.h"

/// What a sample of perf's is worth. Its period says how many events it stands for, so every share
/// is that of `perf report`. For cycles, one factor for the whole recording turns periods into
/// time.
namespace stackwire::perf {

/// Finds how fast an event counts while a thread runs. Between two samples of a thread that ran all
/// the time, the second one's period has passed. Every sleep in between makes the event look
/// slower, so the fastest pairs show the true rate.
class RateMeter {
 public:
  void add(std::int32_t tid, Timestamp time, std::uint64_t period);
  /// Events in a nanosecond. Nothing if no thread has two samples.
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

  /// Whether the metric is CPU time, and no count.
  [[nodiscard]] bool is_time() const { return kind_ != Kind::count; }
  /// Whether `set_rate` must be called before `worth`.
  [[nodiscard]] bool needs_rate() const { return is_time() && kind_ != Kind::clock; }
  /// Takes what a `RateMeter` found, and warns if the times are guessed.
  void set_rate(std::optional<double> rate, ProfileBuilder& builder);

  [[nodiscard]] std::uint64_t worth(std::uint64_t period) const;

 private:
  enum class Kind : std::uint8_t { count, clock, cycles, unnamed, without_periods };

  Kind kind_ = Kind::count;
  double rate_ = 1;
};

/// Lays samples that have no times end to end.
class MadeUpTimes {
 public:
  /// The time of a sample of this worth.
  Timestamp next(const PeriodScale& scale, std::uint64_t worth);

 private:
  Timestamp end_;
};

}  // namespace stackwire::perf
