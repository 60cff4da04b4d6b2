#include "server/capture/perf/perf_sampler.h"

#include <algorithm>
#include <ranges>

#include "server/capture/perf/growth_meter.h"
#include "server/capture/perf/machine_tasks.h"
#include "server/capture/perf/ring_readers.h"
#include "server/capture/perf/stack_holes.h"
#include "server/capture/perf/thread_attacher.h"
#include "server/system/online_cpus.h"

namespace stackwire::native {
namespace {

/// How long a sample may wait for its script frames. A runtime's memory changes, and goes when it
/// exits.
constexpr Duration kLongestDelayOfScripts = std::chrono::milliseconds(4);

constexpr DiagnosticKind kCpuNotSampled{
    "cpu_not_sampled", "CPU {} came online, and what runs on it is not sampled: {}"};
constexpr DiagnosticKind kWaitsPolled{
    "waits_polled",
    "Threads switched so often that recording each context switch would have slowed the program. "
    "From then on, waits come from the scheduler's totals: their total time is correct, but their "
    "start and end times are approximate."};

const SampleRecord* page_fault_in(const HeldRecord& held) {
  const auto* sample = std::get_if<SampleRecord>(&held.record.body);
  return sample != nullptr && sample->origin == SampleOrigin::page_fault ? sample : nullptr;
}

bool is_huge_fault(const HeldRecord& held) {
  const SampleRecord* fault = page_fault_in(held);
  return fault != nullptr && is_of_huge_page(*fault);
}

/// A thread that started during the attach can have inherited an event and got its own as well.
bool is_from_second_event(Task& task, const SampleRecord& sample) {
  const std::uint32_t kind = sample.origin != SampleOrigin::page_fault ? 0
                             : is_of_huge_page(sample)                 ? 2
                                                                       : 1;
  const auto event =
      task.events.try_emplace(3 * sample.cpu.value_or(0) + kind, sample.event_id).first;
  return event->second != sample.event_id;
}

class PerfSampler final : public Sampler {
 public:
  PerfSampler(const CapturePlan& plan, TaskTable& tasks, ScriptReaders* scripts)
      : plan_(plan),
        tasks_(tasks),
        scripts_(scripts),
        cpu_list_(plan.scope.pid),
        online_cpus_(cpu_list_.read()),
        events_(plan, online_cpus_) {
    if (plan.samples_page_faults) growth_.emplace(events_, tasks);
    start_readers(false);
    if (!plan.samples_cpus) {
      attach_to_processes(plan.scope.roots(), true, plan.scope, events_, tasks);
      return;
    }
    for (const int cpu : online_cpus_) events_.attach_to_cpu(cpu);
    machine_.emplace(tasks);
    if (plan.ledger.with_wait_stacks) machine_->add_processes(plan.scope.roots());
  }

  void join(const std::set<int>& roots) override {
    change_events([&] {
      events_.close_finished_events();
      attach_to_processes(roots, false, plan_.scope, events_, tasks_);
    });
  }

  void catch_up(Timestamp now) override {
    const std::ptrdiff_t known = std::ssize(pending_);
    for (const auto& ring : events_.rings()) {
      ring->copy();
      std::ranges::move(ring->copies().take(), std::back_inserter(pending_));
    }
    if (growth_) {
      // The sampled faults include some of huge pages. Those are dropped, since the meter's rings
      // have them all.
      pending_.erase(std::remove_if(pending_.begin() + known, pending_.end(), is_huge_fault),
                     pending_.end());
      growth_->take_huge_faults(pending_);
    }
    // Each CPU has its ring, so only records from before `now` are sure to be in order.
    sort_by_time(pending_);
    std::vector<HeldRecord> records = std::exchange(pending_, {});
    for (HeldRecord& held : records) {
      last_record_at_ = std::max(last_record_at_, held.record.time);
      if (held.record.time > now) {
        pending_.push_back(std::move(held));
      } else if (machine_ && !machine_->prepare_for(held.record)) {
        continue;
      } else if (page_fault_in(held) != nullptr) {
        add_fault(std::move(held));
      } else if (std::holds_alternative<SampleRecord>(held.record.body)) {
        add_sample(std::move(held));
      } else if (!std::holds_alternative<SwitchRecord>(held.record.body) || tasks_.has_switches) {
        switches_ += std::holds_alternative<SwitchRecord>(held.record.body) ? 1 : 0;
        tasks_.add_perf_record(std::move(held));
      }
    }
    if (growth_) growth_->finish_turn(now);
    if (machine_) machine_->sweep();
  }

  Timestamp run() override {
    const Timestamp now = monotonic_now();
    if (now < next_run_) return next_run_;
    tasks_.switches_were_due = next_run_;
    catch_up(now);
    if (now >= next_check_) {
      next_check_ = now + plan_.longest_pause() * 3 / 4;
      follow_cpus();
      if (reads_at_each_tick_ && std::ranges::none_of(std::views::values(tasks_.processes()),
                                                      &TaskProcess::needs_still_thread))
        start_readers(false);
    }
    if (plan_.ledger.with_wait_stacks) limit_switches();
    return next_run_ = monotonic_now() + pause_after(now);
  }

 private:
  [[nodiscard]] Duration pause_after(Timestamp now) const {
    using std::chrono::milliseconds;
    const bool is_idle = now - last_record_at_ > std::chrono::seconds(1);
    Duration pause = plan_.longest_pause();
    // Frames that need a stopped thread are read at the tick, so only the frames of JITs can be
    // read too late.
    if (scripts_ != nullptr && scripts_->has_runtime(!is_idle && !plan_.samples_cpus))
      pause = plan_.samples_cpus ? std::max(plan_.interval, kLongestDelayOfScripts)
                                 : kLongestDelayOfScripts;
    // The stacks of new waits are read after each turn. A low rate is a request for a low cost, so
    // it spaces the turns out.
    if (plan_.ledger.with_wait_stacks)
      pause =
          std::min(pause, std::max<Duration>(2 * plan_.interval, milliseconds(is_idle ? 20 : 2)));
    return pause;
  }

  void start_readers(bool at_each_tick) {
    for (std::jthread& reader : readers_) reader.request_stop();
    readers_.clear();
    reads_at_each_tick_ = at_each_tick;
    if (!at_each_tick) return readers_.push_back(start_overflow_reader(events_.rings()));
    for (const auto& ring : events_.rings()) {
      readers_.push_back(
          start_tick_reader(ring, events_.sampling_events(ring->cpu()), *scripts_, plan_));
    }
  }

  /// The readers of ticks know the events by their descriptors, so they start again afterwards.
  void change_events(const auto& change) {
    const bool at_each_tick = reads_at_each_tick_;
    start_readers(false);
    change();
    if (at_each_tick) start_readers(true);
  }

  void add_sample(HeldRecord held) {
    const Record& record = held.record;
    auto& sample = std::get<SampleRecord>(held.record.body);
    Task* task = tasks_.find(record.tid);
    if (task != nullptr) {
      if (!machine_ && is_from_second_event(*task, sample)) return;
      tasks_.active().insert(record.tid);
    }
    stack_holes_.note(record.pid, sample);
    const bool needs_still_thread =
        held.is_inspected || (scripts_ != nullptr && scripts_->needs_still_thread(record.pid));
    if (needs_still_thread && !reads_at_each_tick_) start_readers(true);
    if (needs_still_thread && !held.is_inspected) sample.origin = SampleOrigin::unread_tick;
    if (!needs_still_thread && scripts_ != nullptr)
      sample.splicer = scripts_->capture(record.pid, record.tid, ThreadMotion::running, sample);
    if (task != nullptr) {
      tasks_.process_of(*task).needs_still_thread = needs_still_thread;
      const Duration period(sample.period);
      task->stops.covered += period;
      task->stops.unread =
          sample.origin == SampleOrigin::tick ? Duration{} : task->stops.unread + period;
    }
    if (sample.origin == SampleOrigin::unread_tick) {
      held = HeldRecord(
          {record.time, record.pid, record.tid,
           SampleRecord{.period = sample.period, .cpu = sample.cpu, .origin = sample.origin}});
    }
    tasks_.emit(std::move(held));
  }

  void add_fault(HeldRecord held) {
    Record& record = held.record;
    auto& sample = std::get<SampleRecord>(record.body);
    Task* task = tasks_.find(record.tid);
    if (task == nullptr || is_from_second_event(*task, sample)) return;
    growth_->weigh(record);
    if (sample.period == 0) return;
    if (scripts_ != nullptr && !held.is_inspected) {
      // Frames that were read too late would be wrong, so such a fault stays machine code.
      const bool needs_still_thread = scripts_->needs_still_thread(record.pid);
      tasks_.process_of(*task).needs_still_thread = needs_still_thread;
      if (needs_still_thread && !reads_at_each_tick_) start_readers(true);
      sample.splicer = needs_still_thread ? nullptr
                                          : scripts_->capture(record.pid, record.tid,
                                                              ThreadMotion::running, sample);
    }
    tasks_.emit(std::move(held));
  }

  void follow_cpus() {
    std::set<int> online = cpu_list_.read();
    if (online == online_cpus_) return;
    const std::set<int> before = std::exchange(online_cpus_, std::move(online));
    const std::size_t first_new = events_.rings().size();
    // Even without a new ring, a reader whose CPU was offline has lost its place there.
    change_events([&] {
      for (const int cpu : online_cpus_) {
        try {
          events_.add_cpu(cpu);
          if (machine_ && !before.contains(cpu)) events_.attach_to_cpu(cpu);
        } catch (const Error& error) {
          tasks_.emit(
              {.body = LossRecord{loss::kThreadNotSampled, 1, kCpuNotSampled(cpu, error.what())}});
        }
      }
      // The new rings need a reader before their events open.
      start_readers(false);
      if (!machine_ && events_.rings().size() > first_new)
        attach_to_new_rings(first_new, plan_.scope, events_, tasks_);
    });
  }

  /// Each record of a switch costs the program about a microsecond.
  void limit_switches() {
    constexpr Duration kWindow = std::chrono::milliseconds(50);
    constexpr double kMostRecordsPerCpuSecond = 20'000;
    const Timestamp now = monotonic_now();
    const double allowed =
        kMostRecordsPerCpuSecond * static_cast<double>(online_cpus_.size()) *
        std::chrono::duration<double>(std::max(kWindow, now - switches_since_)).count();
    if (static_cast<double>(switches_) > allowed && std::exchange(tasks_.has_switches, false)) {
      events_.stop_switches();
      for (auto& [tid, task] : tasks_.tasks()) {
        task.blocked_since.reset();
        tasks_.active().insert(tid);
      }
      tasks_.emit({.body = kWaitsPolled()});
    }
    if (now - switches_since_ < kWindow) return;
    switches_since_ = now;
    switches_ = 0;
  }

  const CapturePlan& plan_;
  TaskTable& tasks_;
  ScriptReaders* scripts_;
  OnlineCpus cpu_list_;
  std::set<int> online_cpus_;
  PerfEvents events_;
  std::optional<GrowthMeter> growth_;
  std::optional<MachineTasks> machine_;
  StackHoles stack_holes_;
  std::vector<std::jthread> readers_;
  bool reads_at_each_tick_ = false;
  /// Records that have been copied, and that an earlier one of another CPU may still precede.
  std::vector<HeldRecord> pending_;
  Timestamp next_run_;
  Timestamp next_check_;
  Timestamp last_record_at_ = monotonic_now();
  Timestamp switches_since_ = monotonic_now();
  std::uint64_t switches_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> start_perf_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            ScriptReaders* scripts) {
  return std::make_unique<PerfSampler>(plan, tasks, scripts);
}

}  // namespace stackwire::native
