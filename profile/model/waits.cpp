#include "profile/model/waits.h"

#include <array>

#include "profile/base/scanning.h"
#include "profile/model/own_code.h"

namespace stackwire {
namespace {

constexpr std::array<std::string_view, 13> kCauseNames = {
    "lock", "condition", "join",       "sleep",     "pipe",  "socket", "file",
    "poll", "child",     "page-fault", "preempted", "ready", "other"};
constexpr std::array<std::string_view, 3> kPeerStateNames = {"", "unanswered", "quiet"};

struct CausePattern {
  std::string_view part;
  WaitCause cause;
};

/// Patterns match a part of a name, because glibc's prefixes and suffixes change between versions.
constexpr std::array kUserPatterns = {
    // C libraries, and Rust's standard library.
    CausePattern{"pthread_cond_", WaitCause::condition},
    CausePattern{"sem_wait", WaitCause::condition},
    CausePattern{"pthread_barrier_wait", WaitCause::condition},
    CausePattern{"pthread_mutex_", WaitCause::lock},
    CausePattern{"pthread_rwlock_", WaitCause::lock},
    CausePattern{"lll_lock_wait", WaitCause::lock},
    CausePattern{"::lock_contended", WaitCause::lock},
    CausePattern{"::read_contended", WaitCause::lock},
    CausePattern{"::write_contended", WaitCause::lock},
    CausePattern{"pthread_join", WaitCause::join},
    CausePattern{"pthread_clockjoin", WaitCause::join},
    CausePattern{"std::thread::join", WaitCause::join},
    CausePattern{"nanosleep", WaitCause::sleep},
    CausePattern{"epoll_wait", WaitCause::poll},
    CausePattern{"epoll_pwait", WaitCause::poll},
    CausePattern{"wait4", WaitCause::child},
    // Go.
    CausePattern{"sync.(*Mutex).", WaitCause::lock},
    CausePattern{"sync.(*RWMutex).", WaitCause::lock},
    CausePattern{"sync.(*Cond).", WaitCause::condition},
    CausePattern{"sync.(*WaitGroup).", WaitCause::join},
    CausePattern{"runtime.chanrecv", WaitCause::condition},
    CausePattern{"runtime.chansend", WaitCause::condition},
    CausePattern{"runtime.selectgo", WaitCause::condition},
    CausePattern{"runtime.block", WaitCause::condition},
    CausePattern{"time.Sleep", WaitCause::sleep},
};

/// The callers that say what a condition or a poll is used for.
constexpr std::array kPurposePatterns = {
    // Java, and Python's threads and futures.
    CausePattern{"Thread.sleep", WaitCause::sleep},
    CausePattern{"Thread.join", WaitCause::join},
    CausePattern{"FutureTask.get", WaitCause::join},
    CausePattern{"CompletableFuture.waitingGet", WaitCause::join},
    CausePattern{"CompletableFuture.timedGet", WaitCause::join},
    CausePattern{"ForkJoinTask.awaitDone", WaitCause::join},
    CausePattern{"CountDownLatch.await", WaitCause::join},
    CausePattern{".awaitTermination", WaitCause::join},
    CausePattern{"Future.result", WaitCause::join},
    CausePattern{"sun.nio.ch.NioSocketImpl.park", WaitCause::socket},
    CausePattern{"sun.nio.ch.SelChImpl.park", WaitCause::socket},
    CausePattern{"ProcessImpl.waitFor", WaitCause::child},
    CausePattern{"Popen._communicate", WaitCause::child},
    // Node.js.
    CausePattern{"SyncProcessRunner::", WaitCause::child},
    CausePattern{"spawnSync", WaitCause::child},
    // PostgreSQL has locks and sleeps of its own, on top of semaphores and epoll.
    CausePattern{"ProcSleep", WaitCause::lock},
    CausePattern{"LWLockAcquire", WaitCause::lock},
    CausePattern{"pg_sleep", WaitCause::sleep},
};

/// These patterns apply only to kernel frames, since a program may have functions with the same
/// names.
constexpr std::array kKernelPatterns = {
    CausePattern{"pipe_read", WaitCause::pipe},
    CausePattern{"pipe_write", WaitCause::pipe},
    CausePattern{"sock_recvmsg", WaitCause::socket},
    CausePattern{"sock_sendmsg", WaitCause::socket},
    CausePattern{"sk_wait_data", WaitCause::socket},
    CausePattern{"do_sys_poll", WaitCause::poll},
    CausePattern{"do_select", WaitCause::poll},
    CausePattern{"do_wait", WaitCause::child},
    CausePattern{"handle_mm_fault", WaitCause::page_fault},
    CausePattern{"filemap_read", WaitCause::file},
    CausePattern{"fsync", WaitCause::file},
};

std::optional<WaitCause> cause_in_name(std::string_view name, std::span<const CausePattern> names) {
  for (const auto& [part, cause] : names) {
    if (name.find(part) != std::string_view::npos) return cause;
  }
  return std::nullopt;
}

std::optional<WaitCause> innermost_cause(const ProfileData& profile, StackId stack) {
  // Further from the leaf, such a function is not the one that waits: it has called back into the
  // program.
  constexpr int kUserFramesSearched = 8;
  for (int left = kUserFramesSearched; left > 0 && stack != StackId::idle;
       stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    std::optional<WaitCause> cause = cause_in_name(function.name, kUserPatterns);
    if (function.kind != FunctionKind::kernel) {
      --left;
    } else if (!cause) {
      cause = cause_in_name(function.name, kKernelPatterns);
    }
    if (cause) return cause;
  }
  return std::nullopt;
}

}  // namespace

std::string_view to_string(WaitCause cause) { return kCauseNames.at(index_of(cause)); }

std::optional<WaitCause> parse_wait_cause(std::string_view name) {
  return find_enumerator<WaitCause>(kCauseNames, name);
}

PeerState peer_state_of(const ProfileData& profile, LabelSetId labels) {
  return find_enumerator<PeerState>(kPeerStateNames, profile.label_value(labels, kPeerKey))
      .value_or(PeerState::unknown);
}

LabelSetId wait_labels(ProfileBuilder& builder, WaitCause cause, std::string_view object,
                       PeerState peer) {
  LabelSetId labels = builder.with_label(LabelSetId::none, kCauseKey, to_string(cause));
  labels = builder.with_label(labels, kObjectKey, object);
  return builder.with_label(labels, kPeerKey, kPeerStateNames.at(index_of(peer)));
}

StackId purpose_frame(const ProfileData& profile, StackId stack) {
  constexpr int kFramesSearched = 24;
  for (int left = kFramesSearched; left > 0 && stack != StackId::idle;
       --left, stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    if (function.kind == FunctionKind::script && is_own_code(function)) break;
    if (cause_in_name(function.name, kPurposePatterns)) return stack;
  }
  return StackId::idle;
}

std::optional<WaitCause> cause_in_frames(const ProfileData& profile, StackId stack) {
  const std::optional<WaitCause> cause = innermost_cause(profile, stack);
  if (cause && cause != WaitCause::condition && cause != WaitCause::poll) return cause;
  const StackId purpose = purpose_frame(profile, stack);
  if (purpose == StackId::idle) return cause;
  return cause_in_name(profile[profile.function_of(purpose)].name, kPurposePatterns);
}

}  // namespace stackwire
