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

struct TellingName {
  std::string_view part;
  WaitCause cause;
};

/// Parts of names, because glibc's have prefixes and suffixes that change between versions.
constexpr std::array kTellingNames = {
    // C libraries, and Rust's standard library.
    TellingName{"pthread_cond_", WaitCause::condition},
    TellingName{"sem_wait", WaitCause::condition},
    TellingName{"pthread_barrier_wait", WaitCause::condition},
    TellingName{"pthread_mutex_", WaitCause::lock},
    TellingName{"pthread_rwlock_", WaitCause::lock},
    TellingName{"lll_lock_wait", WaitCause::lock},
    TellingName{"::lock_contended", WaitCause::lock},
    TellingName{"::read_contended", WaitCause::lock},
    TellingName{"::write_contended", WaitCause::lock},
    TellingName{"pthread_join", WaitCause::join},
    TellingName{"pthread_clockjoin", WaitCause::join},
    TellingName{"std::thread::join", WaitCause::join},
    TellingName{"nanosleep", WaitCause::sleep},
    TellingName{"epoll_wait", WaitCause::poll},
    TellingName{"epoll_pwait", WaitCause::poll},
    TellingName{"wait4", WaitCause::child},
    // Go.
    TellingName{"sync.(*Mutex).", WaitCause::lock},
    TellingName{"sync.(*RWMutex).", WaitCause::lock},
    TellingName{"sync.(*Cond).", WaitCause::condition},
    TellingName{"sync.(*WaitGroup).", WaitCause::join},
    TellingName{"runtime.chanrecv", WaitCause::condition},
    TellingName{"runtime.chansend", WaitCause::condition},
    TellingName{"runtime.selectgo", WaitCause::condition},
    TellingName{"runtime.block", WaitCause::condition},
    TellingName{"time.Sleep", WaitCause::sleep},
};

/// The callers that say what a condition or a poll is used for.
constexpr std::array kPurposeNames = {
    // Java, and Python's threads and futures.
    TellingName{"Thread.sleep", WaitCause::sleep},
    TellingName{"Thread.join", WaitCause::join},
    TellingName{"FutureTask.get", WaitCause::join},
    TellingName{"CompletableFuture.waitingGet", WaitCause::join},
    TellingName{"CompletableFuture.timedGet", WaitCause::join},
    TellingName{"ForkJoinTask.awaitDone", WaitCause::join},
    TellingName{"CountDownLatch.await", WaitCause::join},
    TellingName{".awaitTermination", WaitCause::join},
    TellingName{"Future.result", WaitCause::join},
    TellingName{"sun.nio.ch.NioSocketImpl.park", WaitCause::socket},
    TellingName{"sun.nio.ch.SelChImpl.park", WaitCause::socket},
    TellingName{"ProcessImpl.waitFor", WaitCause::child},
    TellingName{"Popen._communicate", WaitCause::child},
    // Node.js.
    TellingName{"SyncProcessRunner::", WaitCause::child},
    TellingName{"spawnSync", WaitCause::child},
    // PostgreSQL has locks and sleeps of its own, on top of semaphores and epoll.
    TellingName{"ProcSleep", WaitCause::lock},
    TellingName{"LWLockAcquire", WaitCause::lock},
    TellingName{"pg_sleep", WaitCause::sleep},
};

/// These count only in kernel frames, since a program may well have functions of such names.
constexpr std::array kTellingKernelNames = {
    TellingName{"pipe_read", WaitCause::pipe},
    TellingName{"pipe_write", WaitCause::pipe},
    TellingName{"sock_recvmsg", WaitCause::socket},
    TellingName{"sock_sendmsg", WaitCause::socket},
    TellingName{"sk_wait_data", WaitCause::socket},
    TellingName{"do_sys_poll", WaitCause::poll},
    TellingName{"do_select", WaitCause::poll},
    TellingName{"do_wait", WaitCause::child},
    TellingName{"handle_mm_fault", WaitCause::page_fault},
    TellingName{"filemap_read", WaitCause::file},
    TellingName{"fsync", WaitCause::file},
};

std::optional<WaitCause> cause_in_name(std::string_view name, std::span<const TellingName> names) {
  for (const auto& [part, cause] : names) {
    if (name.find(part) != std::string_view::npos) return cause;
  }
  return std::nullopt;
}

std::optional<WaitCause> innermost_cause(const ProfileData& profile, StackId stack) {
  // Further out, such a function is no longer what waits, but has called the program back.
  constexpr int kUserFramesSearched = 8;
  for (int left = kUserFramesSearched; left > 0 && stack != StackId::idle;
       stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    std::optional<WaitCause> cause = cause_in_name(function.name, kTellingNames);
    if (function.kind != FunctionKind::kernel) {
      --left;
    } else if (!cause) {
      cause = cause_in_name(function.name, kTellingKernelNames);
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
    if (cause_in_name(function.name, kPurposeNames)) return stack;
  }
  return StackId::idle;
}

std::optional<WaitCause> cause_in_frames(const ProfileData& profile, StackId stack) {
  const std::optional<WaitCause> cause = innermost_cause(profile, stack);
  if (cause && cause != WaitCause::condition && cause != WaitCause::poll) return cause;
  const StackId purpose = purpose_frame(profile, stack);
  if (purpose == StackId::idle) return cause;
  return cause_in_name(profile[profile.function_of(purpose)].name, kPurposeNames);
}

}  // namespace stackwire
