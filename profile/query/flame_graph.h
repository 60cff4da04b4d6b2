#pragma once

#include <array>

#include "profile/query/selection.h"

namespace stackwire {

/// The part of a call tree that is worth drawing: all threads merged, and idle time left out.
struct FlameGraph {
  /// In the unit of `metric`: that of the selection, and that of the one it is compared with.
  using Amounts = std::array<std::int64_t, 2>;

  struct Bar {
    /// A hash of the ids of the functions that lead to it, so it means the same calls in any
    /// selection. It is below 2^53, so that JavaScript reads it exactly. The root's is 0.
    std::uint64_t id = 0;
    /// The place of its caller in `bars`. The first bar has none.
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
  /// For `is_found_by`. If it is empty, nothing matches.
  std::string search;
  /// Under the focus. The widest are kept, and none that is below a pixel on a wide screen.
  std::size_t max_bars = 1500;
  /// Under the focus, and above it.
  std::size_t max_depth = 256;
  /// Whether the innermost functions come first, each with its callers below it.
  bool inverted = false;
  /// If it is not 0, the graph shows calls that were too narrow: some dozens of the focus's
  /// callees, from the one that has this rank in width. A bar for their sum then becomes the focus.
  std::size_t first_callee = 0;
};

/// Of one selection, or of two on one tree. Nothing if the calls to zoom to have no cost in them.
/// Throws `Error` if the two have different units.
std::optional<FlameGraph> make_flame_graph(const Selection& selection, const Selection* before,
                                           const FlameOptions& options);

}  // namespace stackwire
