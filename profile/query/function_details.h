#pragma once

#include "profile/query/calls.h"
#include "profile/query/flame_graph.h"

namespace stackwire {

/// The cost of one function in a selection, and in its baseline if there is one.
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
  /// The lines are those of the selection only, because the baseline's source may differ.
  std::vector<CallAnswers::LineRow> lines;
};

/// Returns nothing if neither profile has a function with this id. A function without samples in
/// the selections has zero cost. Throws as `match_functions` does.
std::optional<FunctionDetails> make_function_details(const Selection& selection,
                                                     const Selection* before, std::uint64_t id);

}  // namespace stackwire
