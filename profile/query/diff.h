#pragma once

#include "profile/query/totals.h"

namespace stackwire {

/// How a cost moved between two profiles, which may be of different formats.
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
  };

  /// That of the later profile.
  Metric metric;
  Change total;
  /// By the size of the change in self cost, then in total cost.
  std::vector<Row> functions;
  std::vector<std::string> warnings;

  /// Growth as a share of the total before. Infinite if there was none to grow from.
  [[nodiscard]] double share(const Change& change) const;
};

/// The rows of two profiles' functions in one table: both have the same `rows`.
struct MatchedFunctions {
  FunctionRows before, after;
};

/// A function is known by its name and the name of its file: paths and lines change between builds.
/// Where the files of a name have nothing in common, as when a format has none, the name decides.
///
/// Throws `Error`, naming both units, if the two metrics cannot be compared.
MatchedFunctions match_functions(const Selection& before, const Selection& after);

/// Throws as `match_functions` does.
Diff make_diff(const Selection& before, const Selection& after);

/// Says what grew by more than `limit`, as a share of the total before, if anything did: the self
/// cost of one function, or else the total.
std::optional<std::string> find_regression(const Diff& diff, double limit);

/// `diff --json`, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);

/// The same for a person at a terminal, without the functions that did not change.
std::string diff_table(const Diff& diff, std::size_t top);

}  // namespace stackwire
