#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire::native {

/// Estimates where a short thread was, if it exited before its first sample.
///
/// Threads are similar if they have the same process, name and order of CPU time. Where most of a
/// large group have a sample, the others have missed theirs by chance, so the group's samples
/// represent them too. Where most have none, the samples show only the ends of the longest threads.
class SimilarThreads {
 public:
  struct Traits {
    std::int32_t pid = 0;
    std::string name;
    Duration cpu_time{};
  };

  /// `stack` is that of one of the thread's samples, if it has any.
  void add(const Traits& thread, std::optional<StackId> stack);
  /// Returns the stacks of the thread's group in turn, or `StackId::idle` if there is no estimate.
  StackId next_stack_for(const Traits& thread);

 private:
  using Key = std::tuple<std::int32_t, std::string, int>;
  struct Group {
    std::vector<StackId> stacks;
    std::size_t without_sample = 0;
    std::size_t taken = 0;
  };

  static Key key_of(const Traits& thread);

  std::map<Key, Group> groups_;
};

}  // namespace stackwire::native
