#include "server/capture/capture.h"

#include <sys/eventfd.h>

#include "server/capture/heap/heap_sampler.h"
#include "server/capture/perf/perf_events.h"
#include "server/capture/perf/perf_sampler.h"
#include "server/capture/ptrace/stop_sampler.h"
#include "server/capture/signal/signal_sampler.h"
#include "server/capture/tasks/group_scanner.h"
#include "server/capture/tasks/new_task_scanner.h"
#include "server/capture/tasks/process_meter.h"
#include "server/capture/tracer/tracer_process.h"
#include "server/capture/waits/await_sampler.h"

namespace stackwire::native {

Capabilities host_capabilities() {
  return {perf_refusal(), static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)), may_sample_cpus()};
}

Capture::Capture(CapturePlan plan, const std::shared_ptr<const FileAccess>& files)
    : plan_(std::move(plan)),
      scripts_(plan_.reads_scripts ? std::make_unique<ScriptReaders>(files) : nullptr),
      tasks_(plan_, output_, scripts_.get()),
      wake_(eventfd(0, EFD_CLOEXEC)) {
  if (!wake_) throw system_failure("cannot start sampling");
  const MutexLock lock(mutex_);
  start_samplers(files);
  thread_ = std::jthread(std::bind_front(&Capture::work, this));
}

void Capture::start_samplers(const std::shared_ptr<const FileAccess>& files) {
  const std::shared_ptr<TracerProcess> parent = TracerProcess::parent_of(plan_.scope.pid);
  const std::set<int> first_members = plan_.scope.roots();
  // The reader of blocked stacks is made first, as it must be told of the threads that are found
  // blocked.
  auto* blocked = keep(std::make_unique<BlockedStackReader>(plan_, tasks_, scripts_.get(), files));
  if (plan_.sampler == SamplerKind::perf) {
    turns_ = {perf_ = keep(start_perf_sampler(plan_, tasks_, scripts_.get()))};
  } else if (plan_.sampler == SamplerKind::signal) {
    turns_ = {keep(start_signal_sampler(plan_, tasks_))};
  } else {
    const auto adopter = parent ? std::optional(parent->pid()) : std::nullopt;
    turns_ = {keep(std::make_unique<NewTaskScanner>(plan_.scope, adopter, tasks_))};
  }
  if (!plan_.ledger.cpu_rules) return;
  if (plan_.scope.group && !plan_.samples_cpus)
    turns_.push_back(keep(
        std::make_unique<GroupScanner>(*plan_.scope.group, tasks_, *turns_[0], first_members)));
  // The processes' clocks are read before their threads', so the threads never seem to lag.
  turns_.push_back(keep(std::make_unique<ProcessMeter>(
      plan_, tasks_, [parent] { return parent ? parent->command_peak_bytes() : std::nullopt; })));
  if (plan_.samples_cpus && !plan_.poll_interval) return;
  auto* poller = keep(std::make_unique<ProcPoller>(plan_, tasks_));
  if (plan_.stop_interval) {
    turns_.push_back(keep(start_stop_sampler(plan_, tasks_, *poller, *blocked, scripts_.get())));
  }
  turns_.insert(turns_.end(), {poller, blocked});
  if (plan_.scope.heap_ring)
    turns_.push_back(heap_ = keep(start_heap_sampler(plan_, tasks_, perf_, scripts_.get())));
  if (plan_.reads_tasks) turns_.push_back(keep(start_await_sampler(plan_, tasks_, *scripts_)));
}

Timestamp Capture::run_samplers() {
  Timestamp next = monotonic_now() + plan_.longest_pause();
  for (auto turn = turns_.begin(); turn != turns_.end();) {
    try {
      next = std::min(next, (*turn)->run());
      ++turn;
    } catch (const Error&) {
      // The sampler is dropped, since the cause would last, as when the tracer process has been
      // killed.
      output_.note_failure();
      turn = turns_.erase(turn);
    }
  }
  tasks_.drop_ended_processes();
  return next;
}

void Capture::work(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { eventfd_write(wake_.get(), 1); });
  std::vector<pollfd> watched;
  while (!stop.stop_requested()) {
    Timestamp next = monotonic_now() + std::chrono::milliseconds(10);
    watched.clear();
    try {
      const MutexLock lock(mutex_);
      next = run_samplers();
      watched.push_back({wake_.get(), POLLIN});
      for (const Sampler* sampler : turns_) sampler->add_descriptors(watched);
    } catch (...) {
      output_.note_failure();
    }
    poll_for(watched, next - monotonic_now());
  }
}

Capture::Records Capture::take() {
  Records taken;
  {
    const MutexLock lock(mutex_);
    if (perf_ != nullptr) perf_->catch_up(monotonic_now());
    for (Sampler* sampler : turns_) {
      if (sampler != perf_ && sampler != heap_) sampler->catch_up(monotonic_now());
    }
    // The other samplers' records must not be later than the last context switch that is known, so
    // the perf sampler catches up again.
    taken.until = monotonic_now();
    if (perf_ != nullptr) perf_->catch_up(taken.until);
    // A process's last frees must be in the same batch as its exit.
    if (heap_ != nullptr) heap_->catch_up(taken.until);
    tasks_.drop_ended_processes();
    for (Diagnostic& diagnostic :
         scripts_ ? scripts_->take_diagnostics() : std::vector<Diagnostic>())
      tasks_.emit({.body = std::move(diagnostic)});
    taken.records = output_.take();
  }
  // The signal sampler dates its samples back to before the mappings that it finds for them.
  if (plan_.sampler != SamplerKind::signal) sort_by_time(taken.records);
  return taken;
}

}  // namespace stackwire::native
