#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "profile/query/selection.h"

namespace stackwire {
namespace {

/// The main thread has the process's id for the kernel, and the id 0 for V8's profiler.
struct MainThreads {
  std::optional<ThreadIndex> of_kernel;
  std::optional<ThreadIndex> of_runtime;
};

bool overlap_in_time(const Samples& first, const Samples& second) {
  return !first.empty() && !second.empty() && first[0].time < second[second.size() - 1].end() &&
         second[0].time < first[first.size() - 1].end();
}

bool has_script_frames(const Profile& profile, const Samples& samples) {
  std::vector<bool> is_seen(profile.stacks.size());
  for (const Sample sample : samples) {
    for (StackId stack = sample.stack; stack != StackId::idle && !is_seen[index_of(stack)];
         stack = profile[stack].caller) {
      is_seen[index_of(stack)] = true;
      if (profile[profile[profile[stack].location].function].kind == FunctionKind::script)
        return true;
    }
  }
  return false;
}

}  // namespace

Selection Selection::counting_threads_once() const {
  Selection once = *this;
  if (profile().clock != Clock::monotonic) return once;
  std::map<std::int64_t, MainThreads> by_pid;
  for (const ThreadIndex index : threads_) {
    const Thread& thread = profile()[index];
    const std::int64_t pid = profile()[thread.process].pid;
    if (pid != 0 && thread.tid == 0) by_pid[pid].of_runtime = index;
    if (pid != 0 && std::cmp_equal(thread.tid, pid)) by_pid[pid].of_kernel = index;
  }
  for (const auto& [pid, main] : by_pid) {
    if (!main.of_kernel || !main.of_runtime) continue;
    const Thread& native = profile()[*main.of_kernel];
    const Thread& script = profile()[*main.of_runtime];
    if (native.process == script.process ||
        !overlap_in_time(native.samples(metric_), script.samples(metric_)))
      continue;
    const ProcessIndex left_out =
        has_script_frames(profile(), native.samples(metric_)) ? script.process : native.process;
    std::erase_if(once.threads_,
                  [&](ThreadIndex thread) { return profile()[thread].process == left_out; });
    once.filter_warnings_.push_back(
        fmt::format("Process {} was sampled twice, so the tracks of {} are left out of the sums. "
                    "--process shows them.",
                    pid, profile()[left_out].title()));
  }
  return once;
}

}  // namespace stackwire
