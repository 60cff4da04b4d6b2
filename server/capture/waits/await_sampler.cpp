#include "server/capture/waits/await_sampler.h"

#include <algorithm>
#include <random>

#include "server/capture/waits/descriptors.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

using runtimes::TaskWatcher;

/// Passes over the tasks may take 1/N of a core, and this returns N. A process with very many tasks
/// mostly has idle connections, which would always use up the whole share, so it gets a smaller
/// one.
int time_for_each_cost(const TaskWatcher& watcher) {
  return watcher.task_count() > 4 * TaskWatcher::kTasksInPass ? 80 : 25;
}

/// One costly pass, such as one that meets new code, may take this long and delay no other.
constexpr Duration kMostSaved = std::chrono::milliseconds(10);
/// This much extra CPU time may be spent on reading a great many tasks for the first time.
constexpr Duration kAllowanceForNewTasks = std::chrono::seconds(2);

constexpr DiagnosticKind kTooManyTasks{
    "too_many_tasks",
    "{} has more than {} tasks. The waits of those beyond that limit are missing."};

class AwaitSampler final : public Sampler {
 public:
  AwaitSampler(const CapturePlan& plan, TaskTable& tasks, ScriptReaders& scripts)
      : tasks_(tasks),
        scripts_(scripts),
        spacing_(std::clamp<Duration>(10 * plan.interval, std::chrono::milliseconds(5),
                                      std::chrono::milliseconds(250))) {}

  Timestamp run() override {
    const Timestamp now = monotonic_now();
    if (now >= next_run_) {
      for (auto& [pid, process] : tasks_.processes()) {
        if (now >= process.awaits.due && !process.tids.empty()) visit(pid, process, now);
      }
      // A fixed rate would fall in step with a program's timers.
      next_run_ = now + spacing_ / 2 + spacing_ * (random_() % 1024) / 1024;
    }
    // The samplers of a script runtime have their turns more often than this one needs.
    return Timestamp::max();
  }

 private:
  void open(int pid, TaskProcess& process) {
    std::unique_ptr<TaskReader> reader = scripts_.open_tasks(pid);
    if (!reader) return;
    process.awaits.watcher =
        std::make_unique<TaskWatcher>(std::move(reader), [this, pid](int descriptor) {
          OpenFile file = descriptors_.describe(pid, descriptor);
          return TaskWatcher::Endpoint{file.cause, std::move(file.name), file.peer, file.has_input};
        });
  }

  static TaskWatcher::Load load_of(int pid, TaskProcess& process, Duration elapsed) {
    const Duration total = cpu_time_of(pid).value_or(process.awaits.cpu_time);
    const Duration used = total - std::exchange(process.awaits.cpu_time, total);
    if (used == Duration{}) return TaskWatcher::Load::none;
    return used > elapsed / 4 ? TaskWatcher::Load::busy : TaskWatcher::Load::light;
  }

  void visit(int pid, TaskProcess& process, Timestamp now) {
    auto& state = process.awaits;
    if (!state.first_visit) state.first_visit = state.visited_at = now;
    const Duration elapsed = now - std::exchange(state.visited_at, now);
    // Most programs never have a task, so they are asked less and less often.
    state.due = now + std::min<Duration>((now - *state.first_visit) / 8, std::chrono::seconds(1));
    if (!state.watcher) open(pid, process);
    if (!state.watcher) return;

    TaskWatcher& watcher = *state.watcher;
    const Duration start = own_cpu_time();
    const bool was_below_limit = watcher.task_count() < kMaxTasks;
    for (AwaitRecord& change : watcher.pass(monotonic_now(), load_of(pid, process, elapsed)))
      tasks_.emit({now, pid, pid, std::move(change)});
    if (was_below_limit && watcher.task_count() >= kMaxTasks)
      tasks_.emit({.body = kTooManyTasks(process.name, kMaxTasks)});
    if (!watcher.has_started()) return;

    const Duration cost = own_cpu_time() - start;
    state.debt = std::max(state.debt - elapsed / time_for_each_cost(watcher), Duration{});
    const bool is_exempt = watcher.new_task_count() > TaskWatcher::kTasksInPass &&
                           state.spent_on_new_tasks < kAllowanceForNewTasks;
    (is_exempt ? state.spent_on_new_tasks : state.debt) += cost;
    state.due = now + std::max(state.debt - kMostSaved, Duration{}) * time_for_each_cost(watcher);
  }

  TaskTable& tasks_;
  ScriptReaders& scripts_;
  Duration spacing_;
  Descriptors descriptors_;
  std::minstd_rand random_{std::random_device()()};
  Timestamp next_run_;
};

}  // namespace

std::unique_ptr<Sampler> start_await_sampler(const CapturePlan& plan, TaskTable& tasks,
                                             ScriptReaders& scripts) {
  return std::make_unique<AwaitSampler>(plan, tasks, scripts);
}

}  // namespace stackwire::native
