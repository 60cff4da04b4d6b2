#include "profile/capture/similar_threads.h"

#include <bit>

#include "profile/base/pool_name.h"

namespace stackwire::native {

SimilarThreads::Key SimilarThreads::key_of(const Traits& thread) {
  const auto microseconds =
      static_cast<std::uint64_t>(thread.cpu_time / std::chrono::microseconds(1));
  return {thread.pid, pool_name(thread.name), static_cast<int>(std::bit_width(microseconds))};
}

void SimilarThreads::add(const Traits& thread, std::optional<StackId> stack) {
  Group& group = groups_[key_of(thread)];
  if (stack) {
    group.stacks.push_back(*stack);
  } else {
    ++group.without_sample;
  }
}

StackId SimilarThreads::next_stack_for(const Traits& thread) {
  constexpr std::size_t kFewestSampled = 8;
  Group& group = groups_[key_of(thread)];
  if (group.stacks.size() < std::max(kFewestSampled, group.without_sample)) return StackId::idle;
  return group.stacks[group.taken++ % group.stacks.size()];
}

}  // namespace stackwire::native
