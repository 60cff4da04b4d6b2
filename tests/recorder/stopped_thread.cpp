#include "tests/recorder/stopped_thread.h"

#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <array>

#include "profile/native/splice/stack_end.h"
#include "server/system/live_memory.h"

namespace stackwire::replay {

StoppedThread::StoppedThread(int tid) : tid_(tid) {
  int status = 0;
  is_stopped_ = ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
                waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status);
  if (is_stopped_ && status >> 16 != PTRACE_EVENT_STOP) signal_ = WSTOPSIG(status);
}

StoppedThread::~StoppedThread() {
  if (is_stopped_) ptrace(PTRACE_DETACH, tid_, 0, signal_);
}

std::optional<RecordedSample> StoppedThread::sample() const {
  user_regs_struct r{};
  if (!is_stopped_ || ptrace(PTRACE_GETREGS, tid_, 0, &r) != 0) return std::nullopt;
  const std::array in_perf_order = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                                    r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
  const auto* first = reinterpret_cast<const std::uint8_t*>(in_perf_order.data());
  constexpr std::size_t kCopiedBytes = 65'528;
  RecordedSample sample{.tid = tid_,
                        .register_mask = native::traits_of(native::Arch::x86_64).perf_mask(),
                        .registers = Blob(first, first + sizeof in_perf_order),
                        .stack = Blob(kCopiedBytes)};
  const native::ProcessMemory::Part part{
      r.rsp, {reinterpret_cast<char*>(sample.stack.data()), sample.stack.size()}};
  sample.stack.resize(LiveMemory(tid_).read({&part, 1}));
  // A copy can run past the end of a thread's stack into other memory, which would only add bulk.
  if (const auto end = native::end_of_thread_stack(r.rsp, as_text(sample.stack)))
    sample.stack.resize(*end - r.rsp);
  return sample;
}

}  // namespace stackwire::replay
