#pragma once

#include <sys/user.h>

#include <cstdint>

#include "profile/base/time.h"

/// What a sampler and the tracer process send each other on a channel, which is a socket that keeps
/// the boundaries of messages. A channel serves one thread at a time: a `StopRequest`, and then
/// replies until one says that the thread is no longer traced.
namespace stackwire::native::tracer {

inline constexpr std::uint32_t kMaxStackBytes = 64 << 10;

struct StopRequest {
  int pid = 0;
  int tid = 0;
  /// When the sampler saw that the thread was runnable.
  Timestamp seen_at;
  std::uint32_t stack_bytes = 0;
  bool is_on_cpu = false;
  /// Whether the thread stays stopped after the sample, until the sampler sends one more byte.
  bool hold = false;
};

/// A reply that has registers is followed by the copy of the stack, in the same message.
struct StopReply {
  /// The errno with which the kernel refused to trace the thread, or 0.
  int error = 0;
  /// Whether the tracer may not inspect the process at all, so that the refusal will last.
  bool is_forbidden = false;
  bool has_registers = false;
  /// Whether the thread has started a set-user-id program that runs without its privileges.
  bool lost_privileges = false;
  bool is_still_traced = false;
  user_regs_struct registers{};
};

}  // namespace stackwire::native::tracer
