#include "server/capture/tracer/traced_thread.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "server/capture/tracer/call_stub.h"

namespace stackwire::native::tracer {
namespace {

/// How a stop at the entry or the exit of a call is reported, with PTRACE_O_TRACESYSGOOD.
constexpr int kCallStop = SIGTRAP | 0x80;

std::atomic<bool> calls_abandoned = false;

constexpr std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

/// Sets of signals, with signal 1 as the lowest bit.
struct SignalState {
  /// The signals that wait to be delivered and are not blocked.
  std::uint64_t pending = 0;
  /// The signals that the process would not notice if it were not traced.
  std::uint64_t ignored = 0;
};

SignalState signal_state(int tid) {
  constexpr std::uint64_t kIgnoredByDefault =
      bit_of(SIGCHLD) | bit_of(SIGCONT) | bit_of(SIGURG) | bit_of(SIGWINCH);
  const std::string status = procfs::read(tid, "status").value_or("");
  const auto set = [&status](std::string_view key) {
    std::string_view value = procfs::value_of(status, key);
    return procfs::take_number(value, 16);
  };
  return {.pending = (set("SigPnd") | set("ShdPnd")) & ~set("SigBlk"),
          .ignored = set("SigIgn") | (kIgnoredByDefault & ~set("SigCgt"))};
}

void write_registers(int tid, user_regs_struct registers) {
  iovec values{&registers, sizeof registers};
  ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &values);
}

}  // namespace

void abandon_calls() { calls_abandoned = true; }

int TracedThread::seize() const {
  if (ptrace(PTRACE_SEIZE, tid_, nullptr, long{PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD}) != 0)
    return errno;
  ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
  return 0;
}

bool TracedThread::wait(int flags) {
  // A thread that calls exec changes its id, so it is not asked for by id. Nothing is reaped here,
  // because the exit status belongs to the thread's parent, which may be this very process.
  siginfo_t event{};
  while (waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD | flags) !=
         0) {
    if (errno != EINTR) {
      has_ended_ = true;
      return false;
    }
    if (calls_abandoned) ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
  }
  if (event.si_pid == 0) return false;
  has_ended_ = event.si_code != CLD_TRAPPED;
  tid_ = event.si_pid;
  stop_ = event.si_status;
  // The kernel refuses ptrace calls after an exec that changed the id, until the stop is collected.
  if (!has_ended_ && is_in_exec())
    waitid(P_ALL, 0, &event, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
  return !has_ended_;
}

bool TracedThread::wait_for_first_stop(bool spin) {
  bool has_stopped = false;
  const Timestamp end = monotonic_now() + std::chrono::microseconds(60);
  while (spin && !has_stopped && !has_ended_ && monotonic_now() < end) has_stopped = wait(WNOHANG);
  if (!has_stopped && !wait()) return false;
  registers_ = tracee::native_registers(tid_);
  return true;
}

bool TracedThread::resume_until_stop(int request) {
  has_ended_ |= ptrace(static_cast<__ptrace_request>(request), tid_, nullptr, nullptr) != 0;
  return !has_ended_ && wait();
}

bool TracedThread::release() const {
  return !has_ended_ && ptrace(PTRACE_DETACH, tid_, nullptr, long{stop_signal()}) == 0;
}

void TracedThread::set_registers(const user_regs_struct& registers) {
  registers_ = registers;
  write_registers(tid_, registers);
}

void TracedThread::set_result(long result) {
  set_call_result(*registers_, result);
  write_registers(tid_, *registers_);
}

bool TracedThread::is_in_exec() const { return stop_ >> 8 == PTRACE_EVENT_EXEC; }

bool TracedThread::finish_exec() {
  if (!resume_until_stop(PTRACE_SYSCALL) || stop_ != kCallStop) return false;
  registers_ = tracee::native_registers(tid_);
  return registers_.has_value();
}

int TracedThread::stop_signal() const { return stop_ >> 8 == 0 && stop_ != kCallStop ? stop_ : 0; }

bool TracedThread::is_stopped_by_effective_signal() const {
  const bool is_job_control = stop_ >> 8 == PTRACE_EVENT_STOP && (stop_ & 0xFF) != SIGTRAP;
  const int signal = stop_signal();
  return is_job_control || (signal != 0 && (signal_state(tid_).ignored & bit_of(signal)) == 0);
}

bool TracedThread::is_signal_due() const {
  const SignalState signals = signal_state(tid_);
  return (signals.pending & ~signals.ignored) != 0 || is_stopped_by_effective_signal();
}

bool TracedThread::has_pending_signal() const { return signal_state(tid_).pending != 0; }

void TracedThread::discard_sigpipe() {
  if ((signal_state(tid_).pending & bit_of(SIGPIPE)) == 0) return;
  // The thread stops for the delivery before it runs an instruction.
  if (resume_until_stop(PTRACE_SYSCALL) && stop_signal() == SIGPIPE) stop_ = kCallStop;
}

std::optional<long> TracedThread::call(const tracee::SystemCall& call, std::optional<Count> count) {
  const std::optional<CallStub> stub = CallStub::write(tid_, *registers_, count);
  const std::uint64_t own_instruction = program_counter(*registers_) - call_instruction().size();
  user_regs_struct calling = *registers_;
  set_call(calling, stub ? stub->address() : own_instruction, call);
  std::optional<long> result;
  // Resuming discards the signal of a stop, which is right only for one that the program ignores.
  while (!result && !has_ended_ && !calls_abandoned && !is_stopped_by_effective_signal()) {
    write_registers(tid_, calling);
    const bool has_entered = resume_until_stop(PTRACE_SYSCALL) && stop_ == kCallStop;
    if (!has_entered || !resume_until_stop(PTRACE_SYSCALL)) continue;
    if (const auto returned = tracee::native_registers(tid_)) result = call_result(*returned);
  }
  if (count && result > 0) {
    const long sum = count->before + *result;
    if (count->address == 0) {
      set_call_result(*registers_, sum);
    } else {
      tracee::write_field(tid_, count->address, static_cast<std::uint32_t>(sum));
    }
  }
  write_registers(tid_, *registers_);
  if (stub) stub->release(tid_);
  return result;
}

}  // namespace stackwire::native::tracer
