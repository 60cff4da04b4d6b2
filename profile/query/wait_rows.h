#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/query/selection.h"

// Where threads waited, on what, and because of whom.
namespace stackwire {

/// The waits of one thread that have the same place, cause, object and ender.
struct WaitRow {
  std::string thread;
  /// The innermost frame of the program's own code, or else the innermost of all.
  std::string function;
  std::string cause;
  std::string object;
  std::uint64_t count = 0;
  Duration time{};
  /// The thread that held the lock or was the other side, and the function that it was mostly in
  /// meanwhile. Each is empty unless it was observed.
  std::string ender;
  std::string ender_function;
  /// Whether the thread only had nothing to do, like a pool's parked worker.
  bool is_idleness = false;
  /// The longest of them, from the profile's start, and the thread that ended it as `ThreadIds`
  /// formats it.
  Duration longest_from{}, longest_to{};
  std::string ender_id;
};

/// Longest first.
std::vector<WaitRow> wait_rows(const Selection& selection);

/// The waits of one thread that pass a selection, and the rows that they add up to.
struct ThreadWaits {
  /// In time order, each with the index of its row.
  std::vector<std::pair<Wait, std::size_t>> waits;
  std::vector<WaitRow> rows;
};
ThreadWaits thread_waits(const Selection& selection, ThreadIndex thread);

/// The cause, the object and the ender of one wait. The other fields are not set.
WaitRow describe_wait(const Profile& profile, const Wait& wait);

}  // namespace stackwire
