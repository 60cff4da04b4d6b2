#include "profile/model/function_stacks.h"

#include <algorithm>

#include "profile/model/callee_index.h"

namespace stackwire {
namespace {

bool some_function_has_two_locations(const Profile& profile) {
  std::vector<bool> seen(profile.functions.size());
  return std::ranges::any_of(profile.locations, [&](const Location& location) {
    const bool was_seen = seen[index_of(location.function)];
    seen[index_of(location.function)] = true;
    return was_seen;
  });
}

}  // namespace

FunctionStacks::FunctionStacks(const Profile& profile) : profile_(profile) {
  if (!some_function_has_two_locations(profile)) return;
  merged_.resize(profile.stacks.size());
  CalleeIndex callees;
  const auto function_of = [&](StackId stack) { return profile.function_of(stack); };
  for (std::size_t i = 1; i < merged_.size(); ++i) {
    const auto stack = static_cast<StackId>(i);
    StackId& first = callees.find(caller_of(stack), function_of(stack), function_of);
    if (first == StackId::idle) first = stack;
    merged_[i] = first;
  }
}

}  // namespace stackwire
