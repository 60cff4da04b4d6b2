#include <pthread.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "agent/heap/sampler.h"

// NOLINTBEGIN(performance-no-int-to-ptr): the bounds of a stack are computed as numbers.
namespace stackwire::heap {
namespace {

constexpr std::uintptr_t kProbeStep = 4096;
/// A stack pointer that is further below the top of the thread's stack belongs to another stack.
constexpr std::uintptr_t kDeepestStack = std::uintptr_t{64} << 20;

/// Probes an address without risking a fault. The kernel reads the new signal mask before it
/// rejects the operation, so EINVAL means that the read has worked.
bool is_readable(std::uintptr_t address) {
  return syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(std::uint64_t)) != 0 &&
         errno == EINVAL;
}

/// `pthread_getattr_np` would lock and allocate. A thread's descriptor lies at the top of its
/// stack, and the kernel puts its random bytes above the main thread's frames.
std::uintptr_t top_of_stack(std::uintptr_t stack_pointer) {
  const auto descriptor = reinterpret_cast<std::uintptr_t>(pthread_self());
  return descriptor > stack_pointer ? descriptor : getauxval(AT_RANDOM);
}

/// Returns false for the stack of a fiber or a signal handler, which a guard page or a gap
/// separates from the thread's own.
bool is_own_stack(std::uintptr_t stack_pointer, std::uintptr_t top) {
  if (top - stack_pointer > kDeepestStack) return false;
  std::uintptr_t& readable = this_thread.readable_stack;
  if (top - readable > kDeepestStack) readable = top & ~(kProbeStep - 1);
  while (readable > stack_pointer && is_readable(readable - kProbeStep)) readable -= kProbeStep;
  return readable <= stack_pointer;
}

}  // namespace

[[gnu::noinline]] void copy_stack(StackSample& sample) {
  user_regs_struct& r = sample.registers;
  // Unwinding needs only the registers that calls preserve.
#if defined(__x86_64__)
  asm volatile(
      "mov %%rbx, %0; mov %%rbp, %1; mov %%r12, %2; mov %%r13, %3; mov %%r14, %4; mov %%r15, %5;"
      "mov %%rsp, %6; lea 0(%%rip), %%rax; mov %%rax, %7"
      : "=m"(r.rbx), "=m"(r.rbp), "=m"(r.r12), "=m"(r.r13), "=m"(r.r14), "=m"(r.r15), "=m"(r.rsp),
        "=m"(r.rip)
      :
      : "rax");
  const std::uintptr_t stack_pointer = r.rsp;
#else
  asm volatile(
      "stp x19, x20, [%0, 152]; stp x21, x22, [%0, 168]; stp x23, x24, [%0, 184];"
      "stp x25, x26, [%0, 200]; stp x27, x28, [%0, 216]; stp x29, x30, [%0, 232];"
      "mov x9, sp; adr x10, .; stp x9, x10, [%0, 248]"
      :
      : "r"(&r)
      : "x9", "x10", "memory");
  const std::uintptr_t stack_pointer = r.sp;
#endif
  const std::uintptr_t top = top_of_stack(stack_pointer);
  if (is_own_stack(stack_pointer, top)) {
    sample.stack_bytes = std::min(top - stack_pointer, sample.stack.size());
    std::memcpy(sample.stack.data(), reinterpret_cast<void*>(stack_pointer), sample.stack_bytes);
  } else {
    // The end of this stack is unknown, and the kernel stops at the first page that it cannot read.
    const iovec copy{sample.stack.data(), sample.stack.size()};
    const iovec stack{reinterpret_cast<void*>(stack_pointer), sample.stack.size()};
    sample.stack_bytes = std::max<long>(process_vm_readv(sample.tid, &copy, 1, &stack, 1, 0), 0);
  }
  // A tail call would overwrite this frame before it is copied.
  asm volatile("" : : : "memory");
}

}  // namespace stackwire::heap
// NOLINTEND(performance-no-int-to-ptr)
