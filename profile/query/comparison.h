#pragma once

#include "profile/query/diff.h"
#include "profile/query/measures.h"

namespace stackwire {

/// The verdict on two programs, and the functions that explain it.
struct Comparison {
  Assessment assessment;
  /// The change in the selected metric. It is missing if the programs were not recorded.
  std::optional<Diff> diff;
  /// The change in other metrics: in waits if they explain the wall time, and in the heap if the
  /// peak of memory has changed.
  std::vector<Diff> causes;
};

/// Explains an assessment from recordings of both programs, which may be other runs than those
/// assessed. Each side needs at least one recording. Throws as `match_functions` does.
Comparison explain(Assessment assessment, std::span<const Selection> before,
                   std::span<const Selection> after);

}  // namespace stackwire
