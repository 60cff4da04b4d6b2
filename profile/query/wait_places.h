#pragma once

#include <unordered_map>

#include "profile/model/own_code.h"
#include "profile/model/waits.h"

/// What a wait's stack says about where the program waits.
namespace stackwire {

/// The frame of the loop that has called `poll`, `epoll_wait` or `select`, above their wrappers. It
/// is `StackId::idle` if there is none.
StackId event_loop_frame(const Profile& profile, StackId stack);

/// Whether the thread is in the system call of a poll.
bool is_polling(const Profile& profile, StackId stack);

struct WaitPlace {
  /// The stack from the frame that names the place outwards.
  StackId frame = StackId::idle;
  /// Whether that frame is the program's own code.
  bool is_own = false;
  /// Whether the program has called a library that waits on its behalf, such as an HTTP client, and
  /// not a queue or a condition itself.
  bool is_in_library = false;
  /// How many callers the frame has, as far as they were counted.
  std::uint32_t depth = 0;
};

/// Remembers the place of each stack, since many waits share a few stacks.
class WaitPlaces {
 public:
  explicit WaitPlaces(const Profile& profile) : profile_(profile) {}

  /// `is_poll` tells that the wait's cause is a poll. `stack` must not be idle.
  const WaitPlace& of(StackId stack, bool is_poll = false);

 private:
  const Profile& profile_;
  std::array<std::unordered_map<StackId, WaitPlace>, 2> places_;
};

/// Whether the function is JavaScript or TypeScript.
bool is_javascript(const Function& function);

}  // namespace stackwire
