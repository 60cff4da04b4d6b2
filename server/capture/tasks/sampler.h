#pragma once

#include <poll.h>

#include <set>
#include <vector>

#include "profile/base/time.h"

namespace stackwire::native {

/// A source of records about the threads in a `TaskTable`. The samplers of a capture take turns on
/// one thread, so each call must be short.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Does what is due. Returns the latest time for the next call, which may come sooner.
  virtual Timestamp run() = 0;
  /// Emits everything that has happened before `now`, because a batch is about to end.
  virtual void catch_up(Timestamp /*now*/) {}
  /// Starts to record processes that have entered a group, and their descendants. Only the sampler
  /// that fills the task table has anything to do.
  virtual void join(const std::set<int>& /*roots*/) {}
  /// Adds the descriptors whose input is to cause the next call of `run`.
  virtual void add_descriptors(std::vector<pollfd>& /*watched*/) const {}
};

}  // namespace stackwire::native
