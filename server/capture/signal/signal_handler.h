#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <string_view>
#include <vector>

#include "profile/base/time.h"

namespace stackwire::native {

inline constexpr int kSampleSignal = SIGPROF;

/// The state of a thread at the moment that the signal interrupted it.
struct Interruption {
  Timestamp time;
  int tid = 0;
  /// How many of its timer's periods have passed since the last signal.
  std::int64_t periods = 0;
  std::array<char, 16> thread_name{};
  std::uint64_t program_counter = 0;
  /// The registers in perf's order, as `Registers::from_perf` takes them.
  std::string_view registers;
  std::string_view stack;
};

/// Handles `kSampleSignal` for as long as it lives. The handler copies registers and stack into
/// memory that is set aside for it, takes no lock, and makes only system calls.
class SignalHandler {
 public:
  /// Throws `Error` if the signal has a handler already, or stacks cannot be copied.
  explicit SignalHandler(std::size_t stack_bytes);
  SignalHandler(const SignalHandler&) = delete;
  SignalHandler& operator=(const SignalHandler&) = delete;
  /// The timers must have been deleted.
  ~SignalHandler();

  /// Visits the new interruptions, in time order. Returns how many signals found no room.
  std::uint64_t drain(const std::function<void(const Interruption&)>& visit);

 private:
  struct Slot;

  static void on_signal(int signal, siginfo_t* info, void* context);
  void copy(const siginfo_t& info, const ucontext_t& context);

  std::vector<Slot> slots_;
  std::atomic<std::size_t> next_slot_ = 0;
  std::atomic<std::uint64_t> dropped_ = 0;
  struct sigaction previous_{};
};

}  // namespace stackwire::native
