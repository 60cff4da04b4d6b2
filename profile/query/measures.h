#pragma once

#include <string>
#include <vector>

#include "profile/query/selection.h"
#include "profile/query/verdict.h"

/// The costs by which a change to a program is judged, and the verdict on all of them together.
namespace stackwire {

enum class MeasureKind : std::uint8_t {
  elapsed,  ///< The time from the program's start to its end.
  total,    ///< The sum of a metric, such as CPU time.
  peak,     ///< The most resident memory that any one process had.
};

/// One cost of a whole run.
struct Measurement {
  MeasureKind kind = MeasureKind::total;
  /// The key in `measures`. The names `wall`, `cpu` and `peak_memory` are public.
  std::string name;
  Unit unit = Unit::nanoseconds;
  std::int64_t amount = 0;
  /// A difference up to this size is measurement noise.
  std::int64_t resolution = 0;
};

using Measurements = std::vector<Measurement>;

/// The measurements of a run that the kernel has accounted.
Measurements measurements_of(Duration elapsed, Duration cpu_time, std::int64_t peak_bytes);

/// The measurements that a profile has. `filter` is the one that made the selection.
Measurements measurements_of(const Selection& run, const Filter& filter);

/// Whether the filter names a metric or a part of the program. Only that total is then judged.
bool asks_for_one_total(const Filter& filter);

struct Measure {
  MeasureKind kind = MeasureKind::total;
  std::string name;
  Unit unit = Unit::nanoseconds;
  Judgement judgement;
};

/// The verdicts on two programs' runs.
struct Assessment {
  TestKind test = TestKind::none;
  /// The allowed increase, as a fraction.
  double limit = kUsualLimit;
  std::size_t runs_before = 0, runs_after = 0;
  /// The measures that are positive in every run.
  std::vector<Measure> measures;

  /// The first of `slower`, `unsure`, `faster` and `same` that a measure has.
  [[nodiscard]] Verdict verdict() const;
  /// The first measure of this kind, or null.
  [[nodiscard]] const Measure* find(MeasureKind kind) const;
  /// The measures that are `slower`, and by more than the limit.
  [[nodiscard]] std::vector<const Measure*> regressions() const;
  /// About how many runs of each program would decide every measure, or 0 if that is unknown.
  [[nodiscard]] std::size_t runs_needed() const;
  /// Whether more runs would not change the verdict. With `is_gate`, it must also be certain
  /// whether an increase exceeds the limit.
  [[nodiscard]] bool is_settled(bool is_gate) const;
};

/// Judges each measure. They share the error rate, so several raise no more false alarms than one.
/// Each side needs a run.
Assessment assess(std::span<const Measurements> before, std::span<const Measurements> after,
                  TestKind test, double limit);

}  // namespace stackwire
