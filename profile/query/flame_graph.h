#pragma once

#include <array>

#include "profile/query/selection.h"

namespace stackwire {

/// The part of a call tree that is worth drawing: all threads merged, and idle time left out.
struct FlameGraph {
  /// Two amounts in the unit of `metric`: the selection's, and its baseline's.
  using Amounts = std::array<std::int64_t, 2>;

  struct Bar {
    /// A hash of the ids of the functions that lead to it, so it means the same calls in any
    /// selection. It is below 2^53, so that JavaScript reads it exactly. The root's is 0.
    std::uint64_t id = 0;
    /// The index of the caller in `bars`. The first bar has no caller.
    std::size_t caller = 0;
    Function function;
    Amounts self{};
    Amounts total{};
    /// The total of the callees that have no bar.
    Amounts pruned{};
    bool matches = false;
    bool pruned_matches = false;
  };

  Metric metric;
  /// The name of the baseline's metric, if there is a baseline.
  std::string metric_before;
  /// Callers first: the path to the focus, the focus, and what it calls.
  std::vector<Bar> bars;
  std::size_t focus = 0;
  Amounts total{};
  /// The cost in and under the functions that match, anywhere in the whole tree.
  Amounts matched{};
  /// The `first_callee` of the graph that follows this one, or 0 if none does.
  std::size_t next_callee = 0;
};

struct FlameOptions {
  /// The id of the bar that is zoomed to.
  std::uint64_t focus = 0;
  /// The search text, as `is_found_by` takes it. If it is empty, nothing matches.
  std::string search;
  /// The most bars below the focus. The widest are kept, and none narrower than a pixel on a wide
  /// screen.
  std::size_t max_bars = 1500;
  /// The most levels below the focus, and the most above it.
  std::size_t max_depth = 256;
  /// Whether the innermost functions come first, each with its callers below it.
  bool inverted = false;
  /// If not 0, the graph shows one page of the focus's callees that were too narrow to draw,
  /// starting at this rank by width. A bar for their sum then becomes the focus.
  std::size_t first_callee = 0;
};

/// Builds the flame graph of one selection, or of two on one tree. Returns nothing if the focus has
/// no cost in them. Throws `Error` if the two have different units.
std::optional<FlameGraph> make_flame_graph(const Selection& selection, const Selection* before,
                                           const FlameOptions& options);

}  // namespace stackwire
