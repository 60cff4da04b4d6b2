#pragma once

#include <optional>

#include "server/capture/tracer/cpu.h"

namespace stackwire::native::tracer {

/// A thread of another process, from the moment that it is seized until it is released. Each thread
/// of the tracer has at most one, and makes all the calls for it.
class TracedThread {
 public:
  explicit TracedThread(int tid) : tid_(tid) {}

  /// Starts to trace the thread and asks it to stop. Returns errno, or 0.
  [[nodiscard]] int seize() const;
  /// Waits until the thread stops. Returns false if it has ended instead. With `spin`, the first
  /// microseconds are a busy wait, which is quicker for a thread that is on another CPU.
  bool wait_for_first_stop(bool spin);
  /// Stops tracing the thread. Returns false if it has been killed: it then stays traced until the
  /// calling thread ends.
  [[nodiscard]] bool release() const;

  /// A thread that calls exec takes the id of its process.
  [[nodiscard]] int tid() const { return tid_; }
  /// The registers with which the thread will go on. A 32-bit program has none.
  [[nodiscard]] const std::optional<user_regs_struct>& registers() const { return registers_; }
  void set_registers(const user_regs_struct& registers);
  /// Sets the result of the call that the thread is returning from.
  void set_result(long result);

  [[nodiscard]] bool is_in_exec() const;
  /// Lets a thread that stopped in exec run up to its new program's first instruction.
  bool finish_exec();

  /// Whether a signal has stopped the thread, or is about to run a handler or its default action.
  [[nodiscard]] bool is_signal_due() const;
  /// Whether any signal waits to be delivered, even one that the program ignores.
  [[nodiscard]] bool has_pending_signal() const;
  /// Discards the SIGPIPE that the last `call` has raised.
  void discard_sigpipe();

  /// Has a thread that is returning from a system call make another one, and then puts its
  /// registers back and updates `count`. Returns nothing if a signal is due first, or if the thread
  /// has ended. The program stays correct if this process is killed meanwhile.
  std::optional<long> call(const tracee::SystemCall& call, std::optional<Count> count = {});

 private:
  bool wait(int flags = 0);
  bool resume_until_stop(int request);
  /// The signal whose delivery has stopped the thread, or 0.
  [[nodiscard]] int stop_signal() const;
  [[nodiscard]] bool is_stopped_by_effective_signal() const;

  int tid_;
  /// The `si_status` of the present stop.
  int stop_ = 0;
  bool has_ended_ = false;
  std::optional<user_regs_struct> registers_;
};

/// From now on `TracedThread::call` makes no more calls. One that is in progress is interrupted as
/// soon as the tracer's thread that waits for it gets a signal.
void abandon_calls();

}  // namespace stackwire::native::tracer
