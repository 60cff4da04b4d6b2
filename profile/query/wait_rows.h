#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/model/waits.h"
#include "profile/query/selection.h"

// Where threads and tasks waited, on what, and because of whom.
namespace stackwire {

/// A group of waits with the same location, cause and object, which the same thread or task ended.
struct WaitRow {
  /// The name of the thread or the task. For several, a star stands for the numbers in their names.
  std::string waiter;
  bool is_task = false;
  std::size_t waiters = 1;
  /// The ids of the waiter that waited longest. A task has those of its process's main thread.
  std::int64_t pid = 0;
  std::uint64_t tid = 0;
  /// The innermost frame of the program's own code, or else of a library's.
  std::string function;
  std::string url;
  std::uint32_t line = 0;
  WaitCause cause = WaitCause::other;
  std::string object;
  /// Whether the program had sent something to the object, and had no answer yet.
  bool is_unanswered = false;
  std::uint64_t count = 0;
  Duration time{};
  /// The part of `time` that comes from sampling, and not from waits that were each read.
  Duration estimated{};
  /// The thread or task that held the lock or was at the other end, and the function in which it
  /// spent most of the wait. Each is empty unless it was observed.
  std::string ender;
  std::string ender_function;
  /// How much the waits are likely to matter: their seconds, weighted by how likely they are to
  /// delay work. It is 0 for idle waits, such as those of a pool's parked worker.
  double importance = 0;
  /// The longest wait's range, measured from the profile's start, and the `ThreadIds` id of the
  /// thread that ended it.
  Duration longest_from{}, longest_to{};
  std::string ender_id;

  [[nodiscard]] bool is_idle() const { return importance == 0; }
};

/// The waits of one thread, or of its process's tasks, and the rows that they add up to.
struct ThreadWaits {
  /// In time order, each with the index of its row.
  std::vector<std::pair<Wait, std::size_t>> waits;
  /// Each row belongs to one thread or one task.
  std::vector<WaitRow> rows;
};
ThreadWaits thread_waits(const Selection& selection, ThreadIndex thread);
ThreadWaits task_waits(const Selection& selection, ThreadIndex thread);

/// The cause, the object and the ender of one wait. The other fields are not set.
WaitRow describe_wait(const Profile& profile, const Wait& wait);

/// The name of a thread, or its title if it has none.
std::string name_of_thread(const Profile& profile, ThreadIndex index);

}  // namespace stackwire
