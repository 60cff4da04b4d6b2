#include "profile/query/wait_places.h"

#include <algorithm>

#include "profile/base/text.h"

namespace stackwire {
namespace {

bool is_named_like_poll(const Function& function) {
  const std::string name = lower_case(function.name);
  return name.find("poll") != std::string::npos || name.find("select") != std::string::npos;
}

/// Whether this is the name of a C function that makes one of the polling system calls. Many
/// functions that only compute have "select" or "poll" somewhere in their names.
bool is_polling_call(const Function& function) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"poll", "select", "epoll_wait", "epoll_pwait", "epoll_pwait2", "epollwait"});
  const std::string name = lower_case(function.name);
  return name.find("::") == std::string::npos &&
         std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

/// Whether the function is one of a runtime's synchronization primitives.
bool is_synchronization(const Function& function) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"runtime.", "sync.", "internal/sync.", "os/signal.",
                                       "java.lang.", "java.util.concurrent.", "jdk.internal."});
  constexpr auto kFiles =
      std::to_array<std::string_view>({"/threading.py", "/queue.py", "/asyncio/locks.py",
                                       "/asyncio/queues.py", "/asyncio/tasks.py"});
  const bool is_machine_code =
      function.kind != FunctionKind::script && !function.url.ends_with(".go");
  return is_machine_code ||
         std::ranges::any_of(kNames, [&](auto name) { return function.name.starts_with(name); }) ||
         std::ranges::any_of(kFiles, [&](auto file) { return function.url.ends_with(file); });
}

WaitPlace place_of_wait(const Profile& profile, StackId stack, bool is_poll) {
  const StackId purpose = purpose_frame(profile, stack);
  const OwnFrame own = own_frame(profile, purpose != StackId::idle ? purpose : stack);
  // A program starts its event loop from `main` or `<module>`, and that is not where it waits. Only
  // in JavaScript does the loop run beneath all of the program's functions.
  if (is_poll && !is_javascript(profile[profile.function_of(own.stack)])) {
    if (const StackId loop = event_loop_frame(profile, stack); loop != StackId::idle)
      return {loop, is_own_code(profile[profile.function_of(loop)])};
  }
  WaitPlace place{own.stack, own.is_own};
  for (; stack != own.stack; stack = profile[stack].caller)
    place.is_in_library |= !is_synchronization(profile[profile.function_of(stack)]);
  return place;
}

}  // namespace

bool is_javascript(const Function& function) {
  const std::string_view url = function.url;
  return function.kind == FunctionKind::script &&
         (url.ends_with("js") || url.ends_with("ts") || url.starts_with("node:"));
}

StackId event_loop_frame(const Profile& profile, StackId stack) {
  constexpr int kFramesSearched = 24;
  for (int left = kFramesSearched; left > 0 && stack != StackId::idle;
       --left, stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    const bool is_wrapper = is_named_like_poll(function) || is_unsymbolized(function) ||
                            (function.kind != FunctionKind::script && !is_own_code(function));
    if (!is_wrapper) return stack;
  }
  return StackId::idle;
}

bool is_polling(const Profile& profile, StackId stack) {
  while (stack != StackId::idle && profile[profile.function_of(stack)].kind == FunctionKind::kernel)
    stack = profile[stack].caller;
  if (stack == StackId::idle) return false;
  const Function& function = profile[profile.function_of(stack)];
  return function.kind == FunctionKind::native && !is_own_code(function) &&
         is_polling_call(function);
}

const WaitPlace& WaitPlaces::of(StackId stack, bool is_poll) {
  const auto [known, is_new] = places_.at(is_poll ? 1 : 0).try_emplace(stack);
  WaitPlace& place = known->second;
  if (!is_new) return place;
  place = place_of_wait(profile_, stack, is_poll);
  constexpr std::uint32_t kMostCounted = 128;
  for (StackId caller = profile_[place.frame].caller;
       caller != StackId::idle && place.depth < kMostCounted; caller = profile_[caller].caller)
    ++place.depth;
  return place;
}

}  // namespace stackwire
