#pragma once

#include <array>

#include "profile/query/wait_rows.h"

namespace stackwire {

/// The waits of one function that have one cause, in two selections. Lines, objects and the names
/// of threads differ from run to run, so they do not tell waits apart here.
struct WaitChange {
  std::string function;
  /// As it is in the later build, if that has the function.
  std::string url;
  WaitCause cause = WaitCause::other;
  /// Whether all of the waits are idleness.
  bool is_idle = true;
  /// The time and the count on each side, the earlier side first.
  std::array<Duration, 2> time{};
  std::array<std::uint64_t, 2> count{};
};

/// The largest growth comes first. With the metric `await` the waits are those of tasks, and
/// otherwise those of threads. Throws as `match_functions` does.
std::vector<WaitChange> compare_waits(const Selection& before, const Selection& after);

/// Whether a search for functions finds the place of a wait, or else its cause.
bool is_found_by(const WaitChange& change, std::string_view search);
/// Whether a search matches the wait's function, cause, waiter or object.
bool is_found_by(const WaitRow& row, std::string_view search);

}  // namespace stackwire
