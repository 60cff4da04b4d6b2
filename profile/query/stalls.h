#pragma once

#include "profile/query/selection.h"

namespace stackwire {

/// The minimum length of a stall. It equals DevTools' threshold for a long task.
inline constexpr Duration kShortestStall = std::chrono::milliseconds(50);

/// An interval in which an event loop was not seen to poll, so that none of its other work could
/// run.
struct Stall {
  std::string thread;
  std::int64_t pid = 0;
  std::uint64_t tid = 0;
  TimeRange time;
  /// The stall's start, measured from the profile's start.
  Duration from{};
  /// The innermost of the program's own functions that fills most of it, with its costliest line.
  std::string function;
  std::string url;
  std::uint32_t line = 0;
  /// The part of it in which the thread was blocked.
  Duration blocked{};
};

/// In time order. There are none unless the thread was seen to wait in a poll.
std::vector<Stall> stalls_of(const Selection& selection, ThreadIndex thread);

/// The stalls of all selected threads, longest first.
std::vector<Stall> longest_stalls(const Selection& selection);

}  // namespace stackwire
