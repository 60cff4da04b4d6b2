#pragma once

#include <array>

#include "profile/query/totals.h"

namespace stackwire {

/// The two sides of a comparison, as indexes.
inline constexpr std::size_t kBefore = 0, kAfter = 1;

/// The functions of the runs of two builds in one table.
struct MatchedFunctions {
  /// Each function as the later build has it, unless only the earlier build has it or knows its
  /// file.
  std::vector<Function> rows;
  /// By side, then by run, then by `FunctionId`.
  std::array<std::vector<std::vector<std::uint32_t>>, 2> row_of;
};

/// Decides which functions are the same in two builds, whose folders and line numbers may differ.
/// Files are paired by the longest common suffix of their paths. Functions with the same name in a
/// file are paired by order and line. Functions that are distinct on one side stay distinct, unless
/// the other side has no file names.
///
/// Each side needs a run. Throws `Error`, naming both units, if two metrics cannot be compared.
MatchedFunctions match_functions(std::span<const Selection> before,
                                 std::span<const Selection> after);
/// Matches the functions of two profiles, whatever their metrics.
MatchedFunctions match_profiles(const Profile& before, const Profile& after);

/// The functions that a view shows. Without `before`, only the later side has a run.
MatchedFunctions functions_in_view(const Selection& after, const Selection* before);

}  // namespace stackwire
