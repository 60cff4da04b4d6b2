#include "server/capture/heap/heap_sampler.h"

#include <sys/eventfd.h>

#include <thread>

#include "server/capture/heap/heap_ring.h"
#include "server/capture/heap/sample_budget.h"
#include "server/capture/tasks/tracee.h"
#include "server/system/scheduling.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kAllocationsUnseen{
    "allocations_unseen",
    "The allocations of {} are not sampled, because {}. The metric resident_growth shows where its "
    "memory grew."};

class HeapSampler final : public Sampler {
 public:
  HeapSampler(const CapturePlan& plan, TaskTable& tasks, Sampler* perf, ScriptReaders* scripts)
      : ring_(plan.scope.heap_ring),
        root_(plan.scope.pid),
        tasks_(tasks),
        perf_(perf),
        scripts_(scripts),
        has_waiter_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!has_waiter_) throw system_failure("cannot sample allocations");
    ring_->shared().first_sample_waits = perf == nullptr;
    reader_ = std::jthread(std::bind_front(&HeapSampler::answer_doorbell, this));
  }

  ~HeapSampler() override {
    reader_ = {};
    ring_->shared().is_stalled = true;
    const MutexLock lock(mutex_);
    for (const Arrival& arrival : arrivals_) {
      if (arrival.waiter) ring_->release(*arrival.waiter);
    }
  }

  Timestamp run() override {
    eventfd_t count = 0;
    const Timestamp now = monotonic_now();
    if (eventfd_read(has_waiter_.get(), &count) == 0 || now >= next_run_) {
      emit_until(now);
      next_run_ = now + std::chrono::milliseconds(4);
    }
    return Timestamp::max();
  }

  void catch_up(Timestamp now) override {
    emit_until(now);
    for (auto& [pid, process] : tasks_.processes()) check_visibility(pid, process);
    std::erase_if(processes_, [this](const auto& entry) {
      if (tasks_.processes().contains(entry.first)) return false;
      ring_->shared().request_of(entry.first).doublings = 0;
      ring_->shared().request_of(entry.first).waits = false;
      return true;
    });
    for (auto& [pid, process] : processes_)
      ring_->shared().request_of(pid).doublings = process.budget.spend(0, now);
  }

  void add_descriptors(std::vector<pollfd>& watched) const override {
    watched.push_back({has_waiter_.get(), POLLIN});
  }

 private:
  struct Arrival {
    HeldRecord held;
    /// Set while the thread still waits.
    std::optional<HeapRing::Waiter> waiter;
  };
  struct SampledProcess {
    SampleBudget budget;
    bool waits = false;
    bool has_own_allocator = false;
    /// The program that `check_visibility` has looked at.
    std::optional<std::string> checked_name;
  };

  /// Runs on a thread of its own, so that a waiting thread does not wait for the other samplers.
  void answer_doorbell(const std::stop_token& stop) {
    constexpr long kLongestSleep = 500'000'000;
    std::atomic<std::uint32_t>& doorbell = ring_->shared().doorbell;
    const std::stop_callback on_stop(stop, [&doorbell] {
      ++doorbell;
      heap::wake(doorbell);
    });
    wake_promptly();
    for (std::uint32_t rung = doorbell; !stop.stop_requested(); rung = doorbell) {
      try {
        const MutexLock lock(mutex_);
        drain();
      } catch (const std::exception&) {
        // Memory has run out. Meanwhile, the programs count the samples that do not fit in the
        // ring.
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
      heap::wait_while(doorbell, rung, kLongestSleep);
    }
  }

  void drain() STACKWIRE_REQUIRES(mutex_) {
    constexpr std::size_t kMostArrivals = 200'000;
    if (arrivals_.size() > kMostArrivals) return;
    const auto on_record =
        [this](HeldRecord held, std::optional<HeapRing::Waiter> waiter) STACKWIRE_REQUIRES(mutex_) {
          // Only a process of the task table can be known, so a forged pid leads to no read.
          if (waiter && perf_ != nullptr && scripts_ != nullptr &&
              scripts_->is_known_to_need_still_thread(held.record.pid)) {
            if (const auto stop = read_waiter(held, *std::exchange(waiter, std::nullopt), true))
              arrivals_.push_back({HeldRecord(*stop)});
          }
          if (waiter) eventfd_write(has_waiter_.get(), 1);
          arrivals_.push_back({std::move(held), waiter});
        };
    ring_->drain({on_record, [this](int pid, bool has_own_allocator) STACKWIRE_REQUIRES(mutex_) {
                    starts_.emplace_back(pid, has_own_allocator);
                  }});
  }

  /// Reads the script frames of a waiting thread and lets it go. Returns the record of its stop.
  std::optional<Record> read_waiter(HeldRecord& held, HeapRing::Waiter waiter, bool may_read) {
    const Record& record = held.record;
    auto& sample = std::get<SampleRecord>(held.record.body);
    if (may_read && scripts_ != nullptr)
      sample.splicer = scripts_->capture(record.pid, record.tid, ThreadMotion::stopped, sample);
    const Timestamp end = monotonic_now();
    const HeapRing::Release outcome = ring_->release(waiter);
    held.is_inspected = outcome != HeapRing::Release::gone;
    if (held.is_inspected) {
      return Record{end, record.pid, record.tid,
                    StopRecord{end - record.time, outcome == HeapRing::Release::woken}};
    }
    sample.splicer.reset();
    return std::nullopt;
  }

  /// The ring is not read in the order of time. A release from before `cutoff` has its allocation
  /// in the ring by then, and a later one may not, so it is held back.
  void emit_until(Timestamp cutoff) {
    MutexLock lock(mutex_);
    drain();
    std::vector<Arrival> arrivals = std::exchange(arrivals_, {});
    for (const auto& [pid, has_own_allocator] : std::exchange(starts_, {})) {
      has_any_start_ = true;
      if (has_own_allocator) processes_[pid].has_own_allocator = true;
    }
    lock.unlock();

    for (Arrival& arrival : arrivals) {
      if (std::holds_alternative<SampleRecord>(arrival.held.record.body)) inspect(arrival);
      held_back_.push_back(std::move(arrival.held));
    }
    sort_by_time(held_back_);
    for (HeldRecord& held : std::exchange(held_back_, {})) {
      if (held.record.time >= cutoff) {
        held_back_.push_back(std::move(held));
        continue;
      }
      // Without perf events, a mapping or an exec is dated when it is noticed, and must come first.
      if (perf_ == nullptr && !std::holds_alternative<StopRecord>(held.record.body))
        held.record.time = std::max(held.record.time, last_polled_change_);
      tasks_.emit(std::move(held));
    }
  }

  Task* task_of(const Record& record) {
    if (tasks_.find(record.tid) == nullptr) {
      if (perf_ != nullptr) {
        perf_->catch_up(monotonic_now());
      } else if (tasks_.processes().contains(record.pid) || is_child_of_known(record.pid)) {
        tasks_.discover({record.pid, record.tid}, true);
        last_polled_change_ = monotonic_now();
      }
    }
    Task* task = tasks_.find(record.tid);
    return task != nullptr && task->pid == record.pid ? task : nullptr;
  }

  bool is_child_of_known(int pid) {
    constexpr int kMostGenerations = 16;
    for (int i = 0; i < kMostGenerations && pid > 1; ++i) {
      pid = procfs::status_number(pid, "PPid").value_or(0);
      if (tasks_.processes().contains(pid)) return true;
    }
    return false;
  }

  void inspect(Arrival& arrival) {
    const Record& record = arrival.held.record;
    auto& sample = std::get<SampleRecord>(arrival.held.record.body);
    Task* task = task_of(record);
    if (task != nullptr && perf_ == nullptr) {
      tasks_.read_status(*task);
      tasks_.follow_mappings(*task, raw(sample.ip));
      last_polled_change_ = monotonic_now();
    }
    if (arrival.waiter) {
      if (const auto stop = read_waiter(arrival.held, *arrival.waiter, task != nullptr))
        tasks_.emit(*stop);
    }
    if (task == nullptr) return;
    const bool needs_still_thread = scripts_ != nullptr && scripts_->needs_still_thread(task->pid);
    if (scripts_ != nullptr && !arrival.held.is_inspected) {
      if (needs_still_thread) {
        tasks_.emit({.body = LossRecord{loss::kScriptFramesUnread}});
      } else {
        sample.splicer = scripts_->capture(task->pid, task->tid, ThreadMotion::running, sample);
      }
    }
    // A JIT's frames can be read late, but not once its collector has moved them or it has exited.
    SampledProcess& process = processes_[task->pid];
    process.waits |= needs_still_thread || sample.splicer != nullptr;
    heap::Request& request = ring_->shared().request_of(task->pid);
    request.waits = process.waits;
    request.doublings =
        process.budget.spend(process.waits ? SampleBudget::kCostWithWait : 1, record.time);
  }

  /// Warns if a program that has memory worth sampling runs without the sampler.
  void check_visibility(int pid, const TaskProcess& process) {
    constexpr std::int64_t kNotableBytes = std::int64_t{8} << 20;
    constexpr const char* kNotLoaded =
        "it is linked statically, is set-user-id, or was started without LD_PRELOAD";
    if (!process.has_called_exec || tasks_.is_before_exec()) return;
    const bool has_ended_unseen = pid == root_ && !has_any_start_ && process.tids.empty();
    if (process.meter.peak_bytes < kNotableBytes && !has_ended_unseen) return;
    SampledProcess& known = processes_[pid];
    if (std::exchange(known.checked_name, process.name) == process.name) return;
    const std::string maps = procfs::read(pid, "maps").value_or("");
    if (known.has_own_allocator) {
      tasks_.emit({.body = kAllocationsUnseen(process.name, "it has its own malloc built in")});
    } else if (has_ended_unseen || (!maps.empty() && !ring_->is_attached(maps))) {
      tasks_.emit({.body = kAllocationsUnseen(process.name, kNotLoaded)});
    }
  }

  std::shared_ptr<HeapRing> ring_;
  int root_;
  TaskTable& tasks_;
  Sampler* perf_;
  ScriptReaders* scripts_;
  std::map<int, SampledProcess> processes_;
  std::vector<HeldRecord> held_back_;
  bool has_any_start_ = false;
  Timestamp next_run_;
  Timestamp last_polled_change_;
  /// An eventfd that is readable while a program's thread waits for the capture's thread.
  Descriptor has_waiter_;

  Mutex mutex_;
  std::vector<Arrival> arrivals_ STACKWIRE_GUARDED_BY(mutex_);
  std::vector<std::pair<int, bool>> starts_ STACKWIRE_GUARDED_BY(mutex_);
  std::jthread reader_;
};

}  // namespace

std::unique_ptr<Sampler> start_heap_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            Sampler* perf, ScriptReaders* scripts) {
  return std::make_unique<HeapSampler>(plan, tasks, perf, scripts);
}

}  // namespace stackwire::native
