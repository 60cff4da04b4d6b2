#include "tests/recorder/stopped_thread.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "profile/native/splice/stack_end.h"

namespace stackwire::replay {

StoppedThread::StoppedThread(int tid)
    : tid_(tid),
      blocked_(native::tracee::parse_blocked(procfs::read(tid, "syscall").value_or(""))) {
  int status = 0;
  is_stopped_ = ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
                waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status);
  if (is_stopped_ && status >> 16 != PTRACE_EVENT_STOP) signal_ = WSTOPSIG(status);
}

StoppedThread::~StoppedThread() {
  if (is_stopped_) ptrace(PTRACE_DETACH, tid_, 0, signal_);
}

std::optional<RecordedSample> StoppedThread::sample() const {
  const auto registers = is_stopped_ ? native::tracee::native_registers(tid_) : std::nullopt;
  if (!registers) return std::nullopt;
  const native::tracee::Snapshot snapshot = native::tracee::snapshot_of(*registers);
  const std::uint64_t start = snapshot.stack_pointer;
  constexpr std::size_t kCopiedBytes = 65'528;
  std::string stack = native::tracee::read_memory(tid_, start, kCopiedBytes);
  // A copy can run past the end of a thread's stack into other memory, which would only add bulk.
  if (const auto end = native::end_of_thread_stack(snapshot.arch, start, stack))
    stack.resize(*end - start);
  RecordedSample sample{.tid = tid_,
                        .register_mask = snapshot.register_mask,
                        .registers = Blob(snapshot.registers.begin(), snapshot.registers.end()),
                        .stack = Blob(stack.begin(), stack.end())};
  if (blocked_ && blocked_->call && blocked_->stack_pointer == start) {
    const long number = blocked_->call->number;
    // After an earlier stop, a wait with a timeout goes on as `restart_syscall`.
    if (number == SYS_futex || number == SYS_restart_syscall)
      sample.futex = blocked_->call->arguments[0];
    sample.is_in_ppoll = number == SYS_ppoll;
  }
  return sample;
}

}  // namespace stackwire::replay
