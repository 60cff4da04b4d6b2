#pragma once

#include "profile/query/totals.h"
#include "profile/query/verdict.h"

namespace stackwire {

/// How a cost changed between two profiles, which may have different formats, or between the means
/// of two groups of runs.
struct Diff {
  /// In the unit of `metric`.
  struct Change {
    std::int64_t before = 0;
    std::int64_t after = 0;

    [[nodiscard]] std::int64_t growth() const { return after - before; }
  };
  struct Row {
    Function function;
    Change self;
    Change total;
    /// The part of the growth in self cost that only came from, or went to, a function that was
    /// inlined, split off or renamed.
    std::int64_t moved = 0;
    /// Whether sampling error, or the spread of the runs, explains the change in self cost.
    bool within_noise = false;

    [[nodiscard]] std::int64_t own_growth() const { return self.growth() - moved; }
  };

  /// The metric of the later profile.
  Metric metric;
  Change total;
  /// For two profiles, sorted by the size of the change in self cost, then in total cost. For
  /// groups of runs, the rows that explain the verdict come first.
  std::vector<Row> functions;
  Diagnostics diagnostics;
  /// How many profiles were averaged on each side.
  std::size_t runs_before = 1, runs_after = 1;
};

/// Compares two selections function by function. Throws as `match_functions` does.
Diff make_diff(const Selection& before, const Selection& after);

/// Compares the means of two groups of runs. The rows that explain `verdict` come first.
Diff diff_of_runs(std::span<const Selection> before, std::span<const Selection> after,
                  Verdict verdict);

}  // namespace stackwire
