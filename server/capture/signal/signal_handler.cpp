#include "server/capture/signal/signal_handler.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <thread>

#include "server/system/descriptor.h"

namespace stackwire::native {
namespace {

/// CPU-time timers fire only on the kernel's tick, so a CPU sends at most 1000 signals a second.
/// This many slots last for 32 ms, and they are emptied every few milliseconds.
constexpr std::size_t kSlotsForEachCpu = 32;
constexpr std::size_t kFewestSlots = 256;

// A process has one handler for each signal, so only one `SignalHandler` can exist at a time.
std::atomic<bool> signal_is_claimed = false;
std::atomic<SignalHandler*> current_handler = nullptr;
std::atomic<int> handlers_running = 0;

#if defined(__x86_64__)
using PackedRegisters = std::array<std::uint64_t, 17>;
constexpr std::size_t kPackedStackPointer = 7;
constexpr std::size_t kPackedProgramCounter = 8;

void pack_registers(const mcontext_t& machine, PackedRegisters& packed) {
  static constexpr std::array kOrder = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                        REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                        REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = machine.gregs[kOrder[i]];
}
#else
using PackedRegisters = std::array<std::uint64_t, 33>;
constexpr std::size_t kPackedStackPointer = 31;
constexpr std::size_t kPackedProgramCounter = 32;

void pack_registers(const mcontext_t& machine, PackedRegisters& packed) {
  for (std::size_t i = 0; i < kPackedStackPointer; ++i) packed[i] = machine.regs[i];
  packed[kPackedStackPointer] = machine.sp;
  packed[kPackedProgramCounter] = machine.pc;
}
#endif

/// The end of a fiber's stack is not known, and memcpy would fault past it. process_vm_readv(2)
/// stops at the first page that is not mapped. Returns the number of bytes, or -1.
long copy_own_memory(int tid, std::uint64_t start, std::vector<char>& room) {
  const iovec here{room.data(), room.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from a register.
  const iovec there{reinterpret_cast<void*>(start), room.size()};
  return syscall(SYS_process_vm_readv, tid, &here, 1L, &there, 1L, 0L);
}

}  // namespace

struct SignalHandler::Slot {
  enum class State : std::uint8_t { free, filling, full };

  std::atomic<State> state = State::free;
  Interruption found;
  PackedRegisters registers{};
  std::vector<char> stack;
};

SignalHandler::SignalHandler(std::size_t stack_bytes)
    : slots_(std::max(kSlotsForEachCpu * std::thread::hardware_concurrency(), kFewestSlots)) {
  for (Slot& slot : slots_) slot.stack.resize(stack_bytes);
  const auto readable = reinterpret_cast<std::uint64_t>(slots_.back().stack.data());
  if (copy_own_memory(gettid(), readable, slots_.front().stack) < 0) {
    throw system_failure("cannot sample by signal, because process_vm_readv is refused");
  }
  if (signal_is_claimed.exchange(true)) {
    throw Error("cannot sample by signal: another server in this process is already sampling");
  }
  sigaction(kSampleSignal, nullptr, &previous_);
  if (previous_.sa_handler != SIG_DFL && previous_.sa_handler != SIG_IGN) {
    signal_is_claimed = false;
    throw Error("cannot sample by signal: SIGPROF has a handler, perhaps another profiler's");
  }
  current_handler = this;
  struct sigaction ours{};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigaction(kSampleSignal, &ours, nullptr);
}

SignalHandler::~SignalHandler() {
  // A handler that the program has put in the place of this one stays: its timer may be running.
  struct sigaction present{};
  sigaction(kSampleSignal, nullptr, &present);
  if (present.sa_sigaction == on_signal) {
    // Ignoring a signal discards those that are pending (POSIX, "Signal Actions"). Under the
    // default action that is restored next, one late SIGPROF would end the process.
    std::signal(kSampleSignal, SIG_IGN);
    sigaction(kSampleSignal, &previous_, nullptr);
  }
  current_handler = nullptr;
  while (handlers_running > 0) std::this_thread::yield();
  signal_is_claimed = false;
}

void SignalHandler::on_signal(int /*signal*/, siginfo_t* info, void* context) {
  const int interrupted_errno = errno;
  ++handlers_running;
  SignalHandler* handler = current_handler;
  if (handler != nullptr && info->si_code == SI_TIMER) {
    handler->copy(*info, *static_cast<const ucontext_t*>(context));
  }
  --handlers_running;
  errno = interrupted_errno;
}

void SignalHandler::copy(const siginfo_t& info, const ucontext_t& context) {
  Slot& slot = slots_[next_slot_++ % slots_.size()];
  if (auto free = Slot::State::free;
      !slot.state.compare_exchange_strong(free, Slot::State::filling)) {
    ++dropped_;
    return;
  }
  Interruption& found = slot.found;
  found.time = monotonic_now();
  found.tid = gettid();
  found.periods = std::int64_t{1} + info.si_overrun;
  prctl(PR_GET_NAME, found.thread_name.data());
  pack_registers(context.uc_mcontext, slot.registers);
  found.program_counter = slot.registers[kPackedProgramCounter];
  found.registers = {reinterpret_cast<const char*>(slot.registers.data()), sizeof slot.registers};
  const long copied = copy_own_memory(found.tid, slot.registers[kPackedStackPointer], slot.stack);
  found.stack = {slot.stack.data(), static_cast<std::size_t>(std::max(copied, 0L))};
  slot.state = Slot::State::full;
}

std::uint64_t SignalHandler::drain(const std::function<void(const Interruption&)>& visit) {
  std::vector<Slot*> full;
  for (Slot& slot : slots_) {
    if (slot.state == Slot::State::full) full.push_back(&slot);
  }
  std::ranges::sort(full, {}, [](const Slot* slot) { return slot->found.time; });
  for (Slot* slot : full) {
    visit(slot->found);
    slot->state = Slot::State::free;
  }
  return dropped_.exchange(0);
}

}  // namespace stackwire::native
