#include "profile/model/sampled_twice.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "profile/model/builder.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kSampledTwice{
    "sampled_twice",
    "Process {} was sampled twice. To avoid double counting, the samples of {} are "
    "not included in {}. To see them, choose "
    "the metric {}."};

/// What the samples of one stream say about their source.
struct StreamTraits {
  std::optional<TimeRange> extent;
  bool has_script_frames = false;
  bool has_addresses = false;

  [[nodiscard]] bool overlaps(const StreamTraits& other) const {
    return extent && other.extent && extent->start < other.extent->end &&
           other.extent->start < extent->end;
  }
};

/// The threads of different processes that may be one thread of the operating system. V8's
/// profiler gives the main thread the id 0, where the kernel gives it the id of the process.
std::vector<std::vector<ThreadIndex>> threads_with_same_ids(const Batch& merged) {
  std::map<std::int64_t, std::size_t> processes_with_pid;
  for (const Process& process : merged.processes) ++processes_with_pid[process.pid];
  if (processes_with_pid.size() == merged.processes.size()) return {};
  std::map<std::pair<std::int64_t, std::uint64_t>, std::vector<ThreadIndex>> by_ids;
  for (std::size_t i = 0; i < merged.threads.size(); ++i) {
    const Thread& thread = merged.threads[i];
    const std::int64_t pid = merged[thread.process].pid;
    if (pid <= 0 || processes_with_pid[pid] == 1) continue;
    by_ids[{pid, thread.tid == 0 ? static_cast<std::uint64_t>(pid) : thread.tid}].push_back(
        ThreadIndex(i));
  }
  std::vector<std::vector<ThreadIndex>> groups;
  for (auto& [ids, threads] : by_ids) {
    if (threads.size() > 1) groups.push_back(std::move(threads));
  }
  return groups;
}

class DuplicateFinder {
 public:
  explicit DuplicateFinder(Batch& merged)
      : merged_(merged),
        cpu_(find_time(kCpuMetric)),
        wall_(find_time(kWallMetric)),
        has_script_frame_(merged.stacks.size()),
        has_address_(merged.stacks.size()) {
    for (std::size_t i = 1; i < merged.stacks.size(); ++i) {
      const std::size_t caller = index_of(merged.stacks[i].caller);
      const Location& location = merged.location_of(StackId(i));
      has_script_frame_[i] =
          has_script_frame_[caller] || merged[location.function].kind == FunctionKind::script;
      has_address_[i] = has_address_[caller] || location.mapping != MappingId::none;
    }
  }

  /// Two containers can each have a process with the same pid, so equal ids are not enough: one of
  /// the threads must come from a native sampler, and the other from a runtime.
  void compare(std::span<const ThreadIndex> same_ids) {
    std::vector<SampledThread> threads;
    for (const ThreadIndex index : same_ids)
      threads.push_back({index, traits_of(index, cpu_), traits_of(index, wall_)});
    const auto is_from_v8 = [&](const SampledThread& thread) {
      return merged_[thread.index].tid == 0;
    };
    const bool has_v8_thread = std::ranges::any_of(threads, is_from_v8);
    const auto is_native = [&](const SampledThread& thread) {
      return !is_from_v8(thread) &&
             (has_v8_thread || thread.cpu.has_addresses || thread.wall.has_addresses);
    };
    const auto native = std::ranges::find_if(threads, is_native);
    if (native == threads.end()) return;
    for (const SampledThread& runtime : threads) {
      if (!is_native(runtime) && merged_[runtime.index].process != merged_[native->index].process)
        choose_between(*native, runtime);
    }
  }

  /// Whether most CPU time belongs to threads whose script frames are only in the wall time.
  [[nodiscard]] bool prefers_wall_time() const {
    if (lacking_script_frames_.empty()) return false;
    double lead = 0;
    for (const Thread& thread : merged_.threads) {
      const double sign = contains(lacking_script_frames_, thread) ? 1 : -1;
      for (const Sample sample : thread.samples(*cpu_))
        lead += sign * static_cast<double>(sample.weight());
    }
    return lead > 0;
  }

  std::vector<Diagnostic> move_duplicates() {
    std::vector<Diagnostic> warnings;
    for (const auto& [metric, threads] : duplicates_) {
      const std::string name = merged_[metric].name;
      const std::string duplicate_name = name + std::string(kDuplicateSuffix);
      if (!merged_.find_metric(duplicate_name) && merged_.metrics.size() < kMaxMetrics)
        merged_.metrics.push_back({duplicate_name});
      const std::optional<MetricId> duplicate = find_time(duplicate_name);
      if (!duplicate) continue;
      std::set<ProcessIndex> moved;
      for (Thread& thread : merged_.threads) {
        if (!contains(threads, thread) || thread.samples(metric).empty() ||
            !thread.samples(*duplicate).empty())
          continue;
        thread.streams.resize(merged_.metrics.size());
        std::swap(thread.streams[index_of(metric)], thread.streams[index_of(*duplicate)]);
        if (!moved.insert(thread.process).second) continue;
        const Process& process = merged_[thread.process];
        warnings.push_back(kSampledTwice(process.pid, process.title(), name, duplicate_name));
      }
    }
    return warnings;
  }

 private:
  struct SampledThread {
    ThreadIndex index;
    StreamTraits cpu, wall;

    [[nodiscard]] bool has_script_frames() const {
      return cpu.has_script_frames || wall.has_script_frames;
    }
  };
  /// Each entry is a process and a thread id. Without the id, it is all threads of the process.
  using ThreadSet = std::set<std::pair<ProcessIndex, std::optional<std::uint64_t>>>;

  static bool contains(const ThreadSet& set, const Thread& thread) {
    return set.contains({thread.process, std::nullopt}) ||
           set.contains({thread.process, thread.tid});
  }

  [[nodiscard]] std::optional<MetricId> find_time(std::string_view name) const {
    const std::optional<MetricId> metric = merged_.find_metric(name);
    return metric && merged_[*metric].is_time() ? metric : std::nullopt;
  }

  [[nodiscard]] StreamTraits traits_of(ThreadIndex thread, std::optional<MetricId> metric) const {
    StreamTraits traits;
    if (!metric) return traits;
    for (const Sample sample : merged_[thread].samples(*metric)) {
      widen(traits.extent, {sample.time, sample.end()});
      traits.has_script_frames |= has_script_frame_[index_of(sample.stack)];
      traits.has_addresses |= has_address_[index_of(sample.stack)];
    }
    return traits;
  }

  void choose_between(const SampledThread& native, const SampledThread& runtime) {
    const bool keeps_runtime = runtime.has_script_frames() && !native.has_script_frames();
    const Thread& left_out = merged_[keeps_runtime ? native.index : runtime.index];
    // V8 numbers its workers itself, so they cannot be matched one by one, and go with the process.
    const ThreadSet::value_type threads(left_out.process, merged_[runtime.index].tid == 0
                                                              ? std::nullopt
                                                              : std::optional(left_out.tid));
    if (native.wall.overlaps(runtime.wall)) duplicates_[*wall_].insert(threads);
    if (native.cpu.overlaps(runtime.cpu)) {
      duplicates_[*cpu_].insert(threads);
    } else if (keeps_runtime && native.cpu.overlaps(runtime.wall)) {
      lacking_script_frames_.insert(threads);
    }
  }

  Batch& merged_;
  std::optional<MetricId> cpu_, wall_;
  /// Whether each stack has a script frame, and whether it has an address, by `StackId`.
  std::vector<bool> has_script_frame_, has_address_;
  std::map<MetricId, ThreadSet> duplicates_;
  ThreadSet lacking_script_frames_;
};

}  // namespace

std::vector<Diagnostic> count_threads_once(Batch& merged) {
  // On any other clock, equal ids and times may well come from different machines.
  if (merged.clock != Clock::monotonic) return {};
  const std::vector<std::vector<ThreadIndex>> groups = threads_with_same_ids(merged);
  if (groups.empty()) return {};
  DuplicateFinder finder(merged);
  for (const std::vector<ThreadIndex>& group : groups) finder.compare(group);
  std::vector<Diagnostic> warnings = finder.move_duplicates();
  merged.prefers_wall_time = finder.prefers_wall_time();
  return warnings;
}

}  // namespace stackwire
