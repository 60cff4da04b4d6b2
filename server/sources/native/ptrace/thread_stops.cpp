#include "server/sources/native/ptrace/thread_stops.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace stackwire::native {
namespace {

/// How a stop at the entry or the exit of a call is reported, with PTRACE_O_TRACESYSGOOD.
constexpr int kCallStop = SIGTRAP | 0x80;

std::atomic<int> pauses_wanted = 0;
/// By all the samplers of this process.
std::atomic<int> threads_traced = 0;

/// Whether a traced thread has ended. Its parent learns of that only once the tracer has reaped it.
bool reap_if_ended(int pid, int tid) {
  constexpr int kFlags = WEXITED | WNOHANG | __WALL;
  siginfo_t event{};
  if (waitid(P_PID, tid, &event, kFlags | WNOWAIT) != 0) return true;
  if (event.si_pid == 0 || event.si_code == CLD_TRAPPED) return false;
  // The exit status of this process's own child is left for the code that started it.
  if (tid != pid || procfs::status_number(tid, "PPid") != getpid())
    waitid(P_PID, tid, &event, kFlags);
  return true;
}

}  // namespace

ThreadStops::~ThreadStops() { threads_traced -= static_cast<int>(traced_.size()); }

int ThreadStops::request(int pid, int tid) {
  // Counted before the check, so that a pause either is seen here or waits for this thread.
  ++threads_traced;
  int error = StopsPause::is_wanted() ? EAGAIN : 0;
  if (error == 0 &&
      ptrace(PTRACE_SEIZE, tid, nullptr, long{PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD}) != 0) {
    error = errno;
  }
  if (error != 0) {
    --threads_traced;
    return error;
  }
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  const std::scoped_lock lock(mutex_);
  traced_[tid] = {.pid = pid};
  return 0;
}

void ThreadStops::forget(int tid) {
  const std::scoped_lock lock(mutex_);
  threads_traced -= static_cast<int>(traced_.erase(tid));
}

void ThreadStops::serve() {
  if (traced_.empty()) return;
  // A thread that calls exec takes its leader's id, so stops are not asked for by id.
  for (siginfo_t event{};
       waitid(P_ALL, 0, &event, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD) == 0 &&
       event.si_pid != 0;
       event = {}) {
    on_stop(event.si_pid, event.si_status);
  }
  for (auto next = traced_.begin(); next != traced_.end();) {
    const int tid = next->first;
    const int pid = (next++)->second.pid;
    if (!reap_if_ended(pid, tid)) continue;
    // It may live on under its leader's id, with the stop for its exec still to come.
    if (tid != pid && !is_traced(pid) && procfs::status_number(pid, "TracerPid") == gettid()) {
      const std::scoped_lock lock(mutex_);
      traced_[pid] = {.pid = pid};
      ++threads_traced;
    }
    forget(tid);
  }
}

void ThreadStops::reap_ended() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [tid, thread] : traced_) {
    if (tid != thread.pid) reap_if_ended(thread.pid, tid);
  }
}

void ThreadStops::on_stop(int tid, int code) {
  const int event = code >> 8;
  const int signal = event == 0 && code != kCallStop ? code : 0;
  const bool is_job_control = event == PTRACE_EVENT_STOP && (code & 0xFF) != SIGTRAP;
  const auto found = traced_.find(tid);
  if (event == PTRACE_EVENT_EXEC) {
    warn_if_privilege_was_lost(tid);
  } else if (found != traced_.end()) {
    Traced& thread = found->second;
    if (!thread.transfer) {
      // A stop for a signal takes the place of the one that was asked for.
      capture_(tid);
      if (!is_job_control) {
        restart_failed_call(tid);
        thread.transfer = ShortTransfer::of(tid);
      }
    }
    if (thread.transfer) {
      if (!is_job_control && continue_transfer(tid, thread, code)) {
        ptrace(PTRACE_SYSCALL, tid, nullptr, nullptr);
        return;
      }
      thread.transfer->finish();
    }
  }
  // If this fails, the thread has been killed, and stays traced until it is reaped.
  if (ptrace(PTRACE_DETACH, tid, nullptr, long{signal}) == 0) forget(tid);
}

bool ThreadStops::continue_transfer(int tid, Traced& thread, int code) const {
  if (code == kCallStop) {
    thread.in_piece = !thread.in_piece;
    if (thread.in_piece) return true;
    if (!thread.transfer->take_result()) return false;
  } else if (code >> 8 == 0 && !is_ignored_signal(tid, code)) {
    return false;  // The signal would have ended the transfer without any tracer.
  }
  if (!cutting_transfers_) thread.transfer->ask_for_next_piece();
  return !cutting_transfers_;
}

void ThreadStops::warn_if_privilege_was_lost(int pid) {
  const std::string program = fmt::format("/proc/{}/exe", pid);
  struct stat file{};
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  if (geteuid() == 0 || !status || stat(program.c_str(), &file) != 0) return;
  if ((file.st_mode & (S_ISUID | S_ISGID)) == 0 &&
      getxattr(program.c_str(), "security.capability", nullptr, 0) <= 0) {
    return;
  }
  queue_.push({.body = WarningRecord{fmt::format(
                   "{} (pid {}) ran without its set-user-id privileges, because it was started "
                   "just as ptrace took a sample.",
                   status->name, pid)}});
}

void ThreadStops::spin_for(int tid) {
  const Timestamp end = monotonic_now() + std::chrono::microseconds(60);
  while (is_traced(tid) && monotonic_now() < end) serve();
}

void ThreadStops::serve_for(Duration longest) {
  // The kernel announces each stop with SIGCHLD, but another sampler's thread may take that.
  constexpr Duration kLongestWait = std::chrono::microseconds(500);
  if (traced_.empty()) {
    std::this_thread::sleep_for(longest);
    return;
  }
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGCHLD);
  const timespec pause{0, std::min(longest, kLongestWait).count()};
  sigtimedwait(&stops, nullptr, &pause);
  serve();
}

void ThreadStops::serve_until(Timestamp end) {
  for (Duration left; (left = end - monotonic_now()) > Duration{};) serve_for(left);
}

void ThreadStops::let_all_go() {
  const auto wait = [this](Duration patience) {
    for (const Timestamp end = monotonic_now() + patience; !is_idle() && monotonic_now() < end;) {
      for (const auto& [tid, thread] : traced_) {
        if (cutting_transfers_ && thread.transfer) ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
      }
      serve_for(patience);
    }
  };
  wait(std::chrono::seconds(1));
  // A transfer that is still not done returns its count so far, as it does after a signal.
  cutting_transfers_ = true;
  wait(std::chrono::milliseconds(200));
  cutting_transfers_ = false;
}

StopsPause::StopsPause() {
  ++pauses_wanted;
  const Timestamp end = monotonic_now() + std::chrono::seconds(2);
  while (threads_traced > 0 && monotonic_now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

StopsPause::~StopsPause() { --pauses_wanted; }

bool StopsPause::is_wanted() { return pauses_wanted > 0; }

}  // namespace stackwire::native
