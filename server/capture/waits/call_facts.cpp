#include "server/capture/waits/call_facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <set>
#include <string>

#include "profile/runtimes/glibc/joined_thread.h"
#include "server/capture/waits/variable_names.h"
#include "server/system/live_memory.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

/// Beyond these limits, a wait gets no object, or no thread that ends it.
constexpr std::size_t kMaxPolledDescriptors = 256;
constexpr std::size_t kMaxPipeHolders = 64;

template <class Value>
std::vector<Value> read_array(int tid, std::uint64_t address, std::size_t count) {
  const std::string bytes =
      address == 0 ? "" : tracee::read_memory(tid, address, count * sizeof(Value));
  std::vector<Value> values(bytes.size() / sizeof(Value));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(Value));
  return values;
}

std::vector<int> polled_descriptors(int tid, const tracee::SystemCall& call) {
  std::vector<int> descriptors;
  const std::size_t count = std::min<std::size_t>(call.arguments[1], kMaxPolledDescriptors + 1);
  for (const pollfd& entry : read_array<pollfd>(tid, call.arguments[0], count)) {
    if (entry.fd >= 0) descriptors.push_back(entry.fd);
  }
  return descriptors;
}

std::vector<int> selected_descriptors(int tid, const tracee::SystemCall& call) {
  std::vector<int> descriptors;
  const std::size_t limit = std::min<std::size_t>(call.arguments[0], FD_SETSIZE);
  for (const std::uint64_t set : {call.arguments[1], call.arguments[2]}) {
    const std::vector<std::uint8_t> bits = read_array<std::uint8_t>(tid, set, (limit + 7) / 8);
    for (std::size_t i = 0; i < std::min(limit, bits.size() * 8); ++i) {
      if (((bits[i / 8] >> (i % 8)) & 1U) != 0) descriptors.push_back(static_cast<int>(i));
    }
  }
  return descriptors;
}

/// For a call that waits for any child. The child is named only if the process has just one.
WaitFacts child_facts(int pid) {
  const std::vector<int> children = procfs::children(pid);
  if (children.size() != 1) return {.cause = WaitCause::child};
  return {.cause = WaitCause::child, .ender = KernelThreadId{children.front(), children.front()}};
}

}  // namespace

WaitFacts CallFacts::read(KernelThreadId thread, const std::optional<tracee::SystemCall>& call,
                          Splicer* splicer) {
  if (!call) {
    // Outside a call, a thread sleeps in a page fault, or a signal or a debugger has stopped it.
    const std::optional<procfs::Status> status = procfs::status(thread.pid, thread.tid);
    return {.cause = status && status->state == 'D' ? WaitCause::page_fault : WaitCause::other};
  }
  const int first = static_cast<int>(call->arguments[0]);
  switch (call->number) {
    case SYS_futex: return of_futex(thread, *call, splicer);
    case SYS_nanosleep:
    case SYS_clock_nanosleep: return {.cause = WaitCause::sleep};
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_getdents64: return of_descriptor(thread, first);
    case SYS_flock:
      return {.cause = WaitCause::lock, .object = descriptors_.describe(thread.pid, first).name};
    case SYS_openat:
      return {.cause = WaitCause::file,
              // NOLINTNEXTLINE(readability-redundant-string-cstr): it ends at its NUL.
              .object = tracee::read_memory(thread.tid, call->arguments[1], PATH_MAX).c_str()};
#if defined(__x86_64__)
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2: return of_poll(thread, watched_by_epoll(thread.pid, first));
#if defined(__x86_64__)
    case SYS_poll:
#endif
    case SYS_ppoll:
      if (const auto wait = splicer != nullptr ? splicer->wait_in_poll() : std::nullopt)
        return of_runtime(thread, *wait);
      return call->arguments[1] == 0 ? WaitFacts{.cause = WaitCause::sleep}
                                     : of_select(thread, polled_descriptors(thread.tid, *call));
#if defined(__x86_64__)
    case SYS_select:
#endif
    case SYS_pselect6:
      // With no descriptors it is a sleep, as Python's `time.sleep` was until 3.11.
      return first == 0 ? WaitFacts{.cause = WaitCause::sleep}
                        : of_select(thread, selected_descriptors(thread.tid, *call));
    case SYS_wait4:
    case SYS_waitid: {
      const int child = call->number == SYS_wait4 ? first
                        : first == P_PID          ? static_cast<int>(call->arguments[1])
                                                  : 0;
      const auto known = child > 0 ? procfs::status(child, child) : std::nullopt;
      if (known && known->parent == thread.pid)
        return {.cause = WaitCause::child, .ender = KernelThreadId{child, child}};
      return child_facts(thread.pid);
    }
#if defined(__x86_64__)
    case SYS_vfork:
#endif
    case SYS_clone:
    case SYS_clone3: return child_facts(thread.pid);
    default: return {.is_certain = false};
  }
}

WaitFacts CallFacts::of_runtime(KernelThreadId thread, const RuntimeWait& wait) const {
  // CPython and Ruby make a thread that gives up the global lock wait until another has taken it.
  // Until then the lock still names the waiter, and who will end the wait is not known.
  std::optional<KernelThreadId> ender = thread_in(thread.pid, wait.ender_tid);
  if (ender == thread) ender.reset();
  return {.cause = wait.cause,
          .is_certain = wait.cause != WaitCause::condition,
          .object = wait.object,
          .ender = ender};
}

WaitFacts CallFacts::of_futex(KernelThreadId thread, const tracee::SystemCall& call,
                              Splicer* splicer) {
  const std::uint64_t address = call.arguments[0];
  if (const auto wait =
          splicer != nullptr ? splicer->wait_at(ProcessAddress{address}) : std::nullopt)
    return of_runtime(thread, *wait);
  const auto operation = static_cast<int>(call.arguments[1]);
  const auto expected = static_cast<std::int32_t>(call.arguments[2]);
  const std::vector<std::int32_t> words = read_array<std::int32_t>(thread.tid, address, 3);
  // The kernel clears a thread's id in its descriptor when it exits, and wakes that as a shared
  // futex: see CLONE_CHILD_CLEARTID in clone(2).
  if ((operation & FUTEX_PRIVATE_FLAG) == 0) {
    const std::int32_t tid = runtimes::joined_thread(LiveMemory(thread.tid), address, expected);
    if (const auto joined = thread_in(thread.pid, tid))
      return {.cause = WaitCause::join, .is_certain = false, .ender = joined};
  }
  const std::string variable =
      variable_at(thread.pid, tasks_.processes().at(thread.pid), address, *files_);
  // A glibc mutex with waiters holds 2 in its first word, and its owner in the third. One that
  // inherits priorities has the owner in the first: see futex(2).
  const int command = operation & FUTEX_CMD_MASK;
  std::optional<KernelThreadId> owner;
  if (words.size() == 3 && command == FUTEX_LOCK_PI)
    owner = thread_in(thread.pid, words[0] & FUTEX_TID_MASK);
  if (words.size() == 3 && command != FUTEX_LOCK_PI && expected == 2)
    owner = thread_in(thread.pid, words[2]);
  return {.cause = owner ? WaitCause::lock : WaitCause::condition,
          .is_certain = false,
          .object = variable.empty() ? fmt::format("{:#x}", address) : variable,
          .ender = owner};
}

WaitFacts CallFacts::of_descriptor(KernelThreadId thread, int descriptor) {
  const OpenFile file = descriptors_.describe(thread.pid, descriptor);
  return {.cause = file.cause,
          .object = file.name,
          .ender = file.cause == WaitCause::pipe ? other_end(thread.pid, file) : std::nullopt,
          .peer = file.peer};
}

WaitFacts CallFacts::of_select(KernelThreadId thread, const std::vector<int>& descriptors) {
  if (descriptors.size() != 1) return of_poll(thread, descriptors);
  WaitFacts facts = of_descriptor(thread, descriptors.front());
  const bool is_connection =
      facts.cause == WaitCause::socket && !facts.object.starts_with(kListeningPrefix);
  if (!is_connection && !facts.ender) facts.cause = WaitCause::poll;
  return facts;
}

WaitFacts CallFacts::of_poll(KernelThreadId thread, const std::vector<int>& descriptors) {
  if (descriptors.size() == 1) {
    WaitFacts facts = of_descriptor(thread, descriptors.front());
    facts.cause = WaitCause::poll;
    // A timeout ends the wait of a loop that watches only an idle connection or its own wake-up
    // call.
    const bool has_no_address = facts.object.ends_with(']');
    if (facts.peer == PeerState::quiet || (has_no_address && !facts.ender)) facts.object.clear();
    return facts;
  }
  WaitFacts facts{.cause = WaitCause::poll, .is_certain = false};
  if (descriptors.size() > kMaxPolledDescriptors) {
    facts.object = fmt::format("{}over {} descriptors", kSeveralPrefix, kMaxPolledDescriptors);
    return facts;
  }
  // An event loop watches timers, pipes and idle connections that have no part in most of its
  // waits. So a peer is named only if it owes an answer, or has just given one.
  std::set<std::string> awaited;
  std::set<std::string> listening;
  for (const int descriptor : descriptors) {
    const OpenFile file = descriptors_.describe_polled(thread.pid, descriptor);
    if (file.name.starts_with(kListeningPrefix))
      listening.insert(file.name.substr(kListeningPrefix.size()));
    if (file.peer == PeerState::unanswered || file.has_input) awaited.insert(file.name);
  }
  if (!awaited.empty()) {
    facts.object =
        fmt::format("{}{}", awaited.size() > 1 ? kSeveralPrefix : "", fmt::join(awaited, ", "));
    facts.peer = PeerState::unanswered;
    facts.is_certain = true;
  } else if (!listening.empty()) {
    facts.object = fmt::format("{}{}", kListeningPrefix, fmt::join(listening, ", "));
  } else if (!descriptors.empty()) {
    facts.object = fmt::format("{}{} descriptors", kSeveralPrefix, descriptors.size());
  }
  return facts;
}

std::optional<KernelThreadId> CallFacts::other_end(int pid, const OpenFile& pipe) const {
  if (tasks_.processes().size() > kMaxPipeHolders) return std::nullopt;
  std::vector<int> holders;
  for (const auto& [process, known] : tasks_.processes()) {
    if (holds_other_end(process, pipe)) holders.push_back(process);
  }
  // Which of its own threads writes to a pipe cannot be seen from outside a process.
  if (holders.size() != 1 || holders.front() == pid) return std::nullopt;
  return KernelThreadId{holders.front(), holders.front()};
}

std::optional<KernelThreadId> CallFacts::thread_in(int pid, std::int64_t own_tid) const {
  if (own_tid <= 0) return std::nullopt;
  const std::set<int>& tids = tasks_.processes().at(pid).tids;
  if (const auto same = tids.find(static_cast<int>(own_tid)); same != tids.end())
    return KernelThreadId{pid, *same};
  if (procfs::inner_pid(pid) == pid) return std::nullopt;
  for (const int tid : tids) {
    if (procfs::status_number(tid, "NSpid") == own_tid) return KernelThreadId{pid, tid};
  }
  return std::nullopt;
}

}  // namespace stackwire::native
