#pragma once

#include <map>

#include "profile/base/time.h"

namespace stackwire::native {

/// Adds up the CPU time that the recorded processes have used during a capture. It includes
/// processes that were never seen, because a parent inherits the time of a child that it waits for.
class TreeClock {
 public:
  /// A process's own time with that of the children that it has waited for.
  struct Reading {
    Duration time{};
    int parent = 0;
  };
  /// The readings by pid.
  using Readings = std::map<int, Reading>;

  /// The process has used this time before it was recorded.
  void add_baseline(int pid, Reading reading);
  /// The process is not recorded, but its parent may be, and will then inherit `time`.
  void add_outsider(int pid, Duration time) { outsiders_[pid] = time; }
  /// Takes the readings of all recorded processes that still exist, and returns the sum so far.
  Duration advance(Readings present, const auto& exists) {
    std::erase_if(outsiders_, [&](const auto& outsider) {
      if (exists(outsider.first)) return false;
      offset_ -= outsider.second;
      return true;
    });
    return sum_with(std::move(present));
  }

 private:
  Duration sum_with(Readings present);

  /// It turns the sum of the present readings into the time that was used during the capture.
  Duration offset_{};
  Readings last_;
  std::map<int, Duration> outsiders_;
};

}  // namespace stackwire::native
