#pragma once

#include <sys/user.h>

#include <cstdint>

#include "profile/base/time.h"

/// What a sampler and the tracer process send each other on a channel, which is a socket that keeps
/// the boundaries of messages. A channel serves one thread at a time: a `StopRequest`, and then
/// replies until one says that the thread is no longer traced.
namespace stackwire::native::tracer {

inline constexpr std::uint32_t kMaxStackBytes = 64 << 10;

/// What the tracer sends on its control socket when its command has exited.
struct CommandExit {
  /// The exit status as a shell would give it.
  int status = 0;
  /// The most memory that the command, or a child that it has waited for, held at once.
  std::int64_t peak_bytes = 0;
};

struct StopRequest {
  int pid = 0;
  int tid = 0;
  /// When the sampler saw that the thread was runnable.
  Timestamp seen_at;
  std::uint32_t stack_bytes = 0;
  bool is_on_cpu = false;
  /// Whether the thread stays stopped after the sample, until the sampler sends one more byte.
  bool hold = false;
  /// The CPU that the thread runs on, if the tracer is to move there before it stops the thread.
  int from_cpu = -1;
};

/// A reply that has registers is followed by the copy of the stack, in the same message.
struct StopReply {
  /// The errno with which the kernel refused to trace the thread, or 0.
  int error = 0;
  /// Whether the tracer may not inspect the process at all, so that the refusal will last.
  bool is_forbidden = false;
  bool has_registers = false;
  /// Whether the thread is on its way out of a system call or a page fault.
  bool was_in_kernel = false;
  /// Whether the thread has started a set-user-id program that runs without its privileges.
  bool lost_privileges = false;
  bool is_still_traced = false;
  /// From the moment that the thread was found stopped until this reply.
  TimeRange stopped;
  user_regs_struct registers{};
};

}  // namespace stackwire::native::tracer
