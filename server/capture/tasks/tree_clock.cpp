#include "server/capture/tasks/tree_clock.h"

namespace stackwire::native {

void TreeClock::add_baseline(int pid, Reading reading) {
  offset_ -= reading.time;
  last_[pid] = reading;
}

Duration TreeClock::sum_with(Readings present) {
  // The time of a process that has gone is kept here, unless a recorded ancestor has inherited it.
  for (const auto& [pid, last] : last_) {
    int heir = pid;
    for (std::size_t left = last_.size();
         left > 0 && !present.contains(heir) && last_.contains(heir); --left)
      heir = last_.at(heir).parent;
    if (!present.contains(heir)) offset_ += last.time;
  }
  last_ = std::move(present);
  Duration sum = offset_;
  for (const auto& [pid, reading] : last_) sum += reading.time;
  return sum;
}

}  // namespace stackwire::native
