#include "profile/model/waits.h"

#include <array>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {

constexpr std::array<std::string_view, 12> kCauseNames = {
    "lock", "condition", "join",  "sleep",      "pipe",      "socket",
    "file", "poll",      "child", "page-fault", "preempted", "other"};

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

}  // namespace

std::string_view to_string(WaitCause cause) { return kCauseNames.at(index_of(cause)); }

std::optional<WaitCause> parse_wait_cause(std::string_view name) {
  return find_enumerator<WaitCause>(kCauseNames, name);
}

LabelSetId wait_labels(ProfileBuilder& builder, WaitCause cause, std::string_view object) {
  return builder.with_label(builder.with_label(LabelSetId::none, kCauseKey, to_string(cause)),
                            kObjectKey, object);
}

std::optional<WaitCause> cause_in_frames(const ProfileData& profile, StackId stack) {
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

}  // namespace stackwire
