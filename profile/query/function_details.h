#pragma once

#include "profile/query/calls.h"
#include "profile/query/flame_graph.h"

namespace stackwire {

/// What one function costs in a selection, and in the one that this is compared with.
struct FunctionDetails {
  using Amounts = FlameGraph::Amounts;

  /// A function, and the cost of the samples in which the call from or to it was made.
  struct Neighbour {
    Function function;
    Amounts total{};
  };

  Metric metric;
  Function function;
  /// The total of each whole selection.
  Amounts busy{};
  Amounts self{}, total{};
  /// The most costly first. A function's calls of itself are left out.
  std::vector<Neighbour> callers, callees;
  /// They leave out the baseline, whose lines may be those of another text.
  std::vector<CallAnswers::LineRow> lines;
};

/// Nothing if neither profile has a function with this id. One that has no samples in the
/// selections has no cost. Throws as `match_functions` does.
std::optional<FunctionDetails> make_function_details(const Selection& selection,
                                                     const Selection* before, std::uint64_t id);

}  // namespace stackwire
