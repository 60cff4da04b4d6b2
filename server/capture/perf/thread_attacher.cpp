#include "server/capture/perf/thread_attacher.h"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <utility>

#include "profile/model/losses.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

/// Threads are listed again until no new one shows up, but at most this often, since a program may
/// start them all the time. Those that an attached thread starts inherit its events.
constexpr int kMaxAttachRounds = 5;

bool has_started_after(const procfs::Status& status, Timestamp time) {
  // /proc gives the start in clock ticks since boot, a clock that also runs during a suspend.
  const Duration tick = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  const Duration since_then = monotonic_now() - time;
  const Duration since_boot = read_clock(CLOCK_BOOTTIME).value_or(Duration{});
  return tick * static_cast<Duration::rep>(status.start_time) > since_boot - since_then;
}

}  // namespace

ThreadAttacher::ThreadAttacher(FeedOptions options, PerfEvents& events, std::mutex& events_mutex,
                               RecordQueue& queue)
    : options_(std::move(options)), events_(events), events_mutex_(events_mutex), queue_(queue) {}

void ThreadAttacher::attach_to_program() {
  Pass pass;
  attach_to_trees({options_.pid}, pass);
}

void ThreadAttacher::attach_to_new_rings(std::size_t first_ring,
                                         const std::function<void()>& between_threads) {
  Pass pass{first_ring, between_threads};
  attach_to_trees(forget_exited_threads(), pass);
}

void ThreadAttacher::note(const Record& record) {
  const auto* name = std::get_if<NameRecord>(&record.body);
  if (std::holds_alternative<ForkRecord>(record.body)) {
    threads_[record.tid] = {record.pid, record.time, record.pid == record.tid};
  } else if (name != nullptr && name->exec) {
    threads_[record.tid] = {record.pid, record.time};
  } else if (std::holds_alternative<ExitRecord>(record.body)) {
    threads_.erase(record.tid);
  }
}

/// A thread that exited on a CPU with no events left no record. Returns the processes that remain.
std::set<int> ThreadAttacher::forget_exited_threads() {
  std::set<int> processes;
  std::erase_if(threads_, [&](const auto& entry) {
    const auto& [tid, thread] = entry;
    const std::optional<procfs::Status> status = procfs::status(thread.pid, tid);
    if (status && status->state != 'Z' && !has_started_after(*status, thread.seen_at)) {
      processes.insert(thread.pid);
      return false;
    }
    queue_.push({monotonic_now(), thread.pid, tid, ExitRecord{}});
    return true;
  });
  return processes;
}

void ThreadAttacher::attach_to_trees(const std::set<int>& roots, Pass& pass) {
  for (int round = 0; round < kMaxAttachRounds; ++round) {
    const std::size_t before = pass.seen_threads.size();
    std::set<int> seen_processes;
    for (const int root : roots) {
      if (seen_processes.contains(root)) continue;
      for (const int pid : procfs::process_tree(root)) {
        if (seen_processes.insert(pid).second) attach_to_process(pid, pass);
      }
    }
    if (pass.seen_threads.size() == before || (pass.is_first() && options_.from_exec)) break;
  }
}

void ThreadAttacher::attach_to_process(int pid, Pass& pass) {
  // What /proc says is dated before the events open, so that their own records come after it.
  const Timestamp before = monotonic_now();
  const bool is_new = !pass.seen_threads.contains(pid);
  const bool is_held = pass.is_first() && options_.from_exec;
  for (const int tid : procfs::threads(pid)) {
    if (!pass.seen_threads.insert(tid).second) continue;
    if (options_.leaves_out && options_.leaves_out(pid, tid)) continue;
    pass.between_threads();
    const Timestamp found_at = monotonic_now();
    const bool attached = attach_to_thread({pid, tid}, pass);
    const std::optional<procfs::Status> status = procfs::status(pid, tid);
    if (!status) continue;
    const bool is_described = !is_held && has_missed_records(tid, *status, pass);
    const bool has_missed_exec =
        threads_.contains(tid) && threads_[tid].is_before_exec && status->has_called_exec;
    if (attached) threads_[tid] = {pid, monotonic_now(), pid == tid && !status->has_called_exec};
    if (is_described || has_missed_exec)
      queue_.push({before, pid, tid, NameRecord{status->name, has_missed_exec}});
    using To = SwitchRecord::To;
    if (is_described && attached && events_.records_switches()) {
      queue_.push(
          {found_at, pid, tid, SwitchRecord{status->state == 'R' ? To::runnable : To::blocked}});
    }
  }
  if (!is_new || is_held) return;
  for (const procfs::Map& map : procfs::executable_maps(pid))
    queue_.push(map_record(before, pid, map));
}

/// Whether the records so far may be wrong about the thread's name and state.
bool ThreadAttacher::has_missed_records(int tid, const procfs::Status& status,
                                        const Pass& pass) const {
  if (pass.is_first() || !threads_.contains(tid)) return true;
  const std::scoped_lock lock(events_mutex_);
  return std::ranges::count(std::span(events_.rings()).subspan(pass.first_ring), status.cpu,
                            &PerfRing::cpu) > 0;
}

bool ThreadAttacher::attach_to_thread(KernelThreadId id, const Pass& pass) {
  LossRecord lost{loss::kThreadNotSampled};
  try {
    const std::scoped_lock lock(events_mutex_);
    const PerfEvents::Attached result = events_.attach(id.pid, id.tid, pass.first_ring);
    if (result != PerfEvents::Attached::no_descriptors) return result == PerfEvents::Attached::yes;
    lost.advice =
        "Some threads are not sampled: each needs two file descriptors for every CPU. "
        "Raise ulimit -n.";
  } catch (const Error& error) {
    if (pass.is_first() && id.pid == options_.pid) throw;
    lost.advice = error.what();
  }
  queue_.push({.body = lost});
  return false;
}

}  // namespace stackwire::native
