#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/model/block.h"
#include "profile/model/location.h"
#include "profile/model/losses.h"
#include "profile/model/metric.h"
#include "profile/model/samples.h"

namespace stackwire {

enum class ProcessIndex : std::uint32_t {};
enum class ThreadIndex : std::uint32_t {};

/// A stack is its innermost frame and the stack of its caller.
struct StackNode {
  StackId caller = StackId::idle;
  LocationId location{};
};

/// Two processes may share a pid, if they come from different files or sources.
struct Process {
  std::int64_t pid = 0;
  std::string name;
  /// What distinguishes it from processes of the same name: its script, the file that it compiles,
  /// or the title that it set.
  std::string subject;
  /// Its cgroup's path, as in /proc/PID/cgroup. It is set only in a recording of several process
  /// trees.
  std::string cgroup;

  /// Its name and its subject, as in "cc1plus heavy.cpp" or "postgres: checkpointer".
  [[nodiscard]] std::string title() const;
  /// The container that `cgroup` names, or an empty string: the first 12 digits of its id, as
  /// `docker ps` prints it, or the name of an LXC container or a systemd machine.
  [[nodiscard]] std::string container() const;
};

/// What a source knows about how long its samples of time last. `durations.cpp` has the rules.
enum class Pacing : std::uint8_t {
  observed,    ///< Only timestamps; the thread is not sampled while it sleeps.
  periodic,    ///< Like `observed`, but the sampler keeps to `Thread::nominal_period`.
  marks_idle,  ///< The thread is sampled all the time, with an empty stack when idle.
  cpu_clock,   ///< `Sample::duration` is the CPU time that the thread used for this sample.
  stated,      ///< `Sample::duration` is the length itself.
};

enum class WaitKind : std::uint8_t { blocked, preempted };

std::string_view to_string(WaitKind kind);

/// An interval in which the thread was off the CPU. A thread's waits serve as its samples of the
/// metric `wait`: see `profile/model/waits.h`.
struct Wait {
  TimeRange time;
  WaitKind kind = WaitKind::blocked;
  /// Where the thread waited. In a finished profile, an unknown stack is a placeholder frame.
  StackId stack = StackId::idle;
  /// The labels that give the wait's cause and object.
  LabelSetId labels = LabelSetId::none;
  /// The thread that held the lock, or that was at the other end of the pipe or socket.
  std::optional<ThreadIndex> ended_by;
  /// The number of waits that began in this interval: several if only their sum is known, and 0 for
  /// the continuation of an earlier wait.
  std::uint32_t count = 1;
  /// Whether the wait ended before its stack was read, and borrows the stack and labels of a
  /// similar one.
  bool is_estimated = false;
  /// How long the wait continued after `ended_by` was last seen to hold the lock.
  Duration unconfirmed{};

  /// Appends the continuation of this wait.
  void extend(const Wait& rest) {
    const bool is_confirmed_later = rest.unconfirmed < rest.time.length();
    unconfirmed = rest.unconfirmed + (is_confirmed_later ? Duration{} : unconfirmed);
    time.end = rest.time.end;
    ended_by = rest.ended_by;
  }
  [[nodiscard]] Sample as_sample() const {
    return {.time = time.start,
            .stack = stack,
            .duration = time.length(),
            .count = count,
            .labels = labels};
  }
  /// The part of this wait that lies in `window`.
  [[nodiscard]] std::optional<Wait> part_in(TimeRange window) const;
  bool operator==(const Wait&) const = default;
};

struct Thread {
  ProcessIndex process{};
  std::uint64_t tid = 0;
  std::string name;
  Pacing pacing = Pacing::observed;
  /// The interval that the sampler was asked for, or zero. Real samplers are often slower, so it
  /// is used only where the samples' own spacing cannot be the interval.
  Duration nominal_period{};
  /// The samples of each metric, by `MetricId`. It may be shorter than `Profile::metrics`.
  std::vector<Samples> streams;
  /// The time over which `waits` is complete, if the source reports context switches.
  std::optional<TimeRange> watched;
  std::vector<Wait> waits;
  /// How much of `watched` the thread spent stopped by stackwire for sampling.
  Duration stopped{};
  /// The thread's sampled allocations, from which its memory metrics are computed.
  std::vector<Block> blocks;

  /// The share of `stopped` for a part of `watched`. Stops are too many to be kept one by one.
  [[nodiscard]] Duration stopped_in(TimeRange part) const;
  [[nodiscard]] const Samples& samples(MetricId metric) const;
};

/// The track of the markers that `Tracing.recordClockSyncMarker` adds, each named by its id.
inline constexpr std::string_view kClockSyncTrack = "Clock sync";

/// A named interval, or an instant if it has no length.
struct Marker {
  std::string name;
  /// Markers of one thread with the same track share a row.
  std::string track;
  TimeRange time;
  std::optional<ThreadIndex> thread;

  bool operator==(const Marker&) const = default;
};

/// A quantity of a process that is read now and then, such as its resident memory.
struct Counter {
  struct Reading {
    Timestamp time;
    std::int64_t value = 0;

    bool operator==(const Reading&) const = default;
  };

  ProcessIndex process{};
  std::string name;
  Unit unit = Unit::count;
  std::vector<Reading> readings;

  bool operator==(const Counter&) const = default;
};

/// What a pprof file says about itself. `go tool pprof` prints it above every report, so it is
/// kept to be written back. The names are those of profile.proto.
struct PprofHeader {
  std::int64_t time_nanos = 0;
  std::int64_t duration_nanos = 0;
  std::string period_type;
  std::string period_unit;
  std::int64_t period = 0;
  std::vector<std::string> comments;
  /// The metric that pprof shows unless told otherwise.
  std::string default_sample_type;

  bool operator==(const PprofHeader&) const = default;
};

/// Samples of any number of threads on one clock, and the tables that they refer to. Only code that
/// works on both a `Batch` and a `Profile` names this type.
struct ProfileData {
  /// The name of the format or kind of source that this came from.
  std::string format;
  Clock clock = Clock::own;
  /// From the start of the recording to its stop. Always set in a finished profile.
  std::optional<TimeRange> bounds;

  /// A finished profile has at least one metric.
  std::vector<Metric> metrics;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<Label> labels;
  /// The first entries of `mappings`, `stacks` and `label_sets` are `MappingId::none`,
  /// `StackId::idle` and `LabelSetId::none`.
  std::vector<CodeMapping> mappings = std::vector<CodeMapping>(1);
  std::vector<StackNode> stacks = std::vector<StackNode>(1);
  std::vector<LabelSet> label_sets = std::vector<LabelSet>(1);

  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Marker> markers;
  std::vector<Counter> counters;
  Losses losses;
  /// What a reader of this profile should know.
  Diagnostics diagnostics;
  std::optional<PprofHeader> pprof;
  /// By URL, the `source_fingerprint` that a file had when it was recorded.
  std::map<std::string, std::string, std::less<>> source_fingerprints;
  /// Whether `wall` is the default metric even though `cpu` exists, because only `wall` has script
  /// frames.
  bool prefers_wall_time = false;

  const Metric& operator[](MetricId id) const { return metrics[index_of(id)]; }
  const Function& operator[](FunctionId id) const { return functions[index_of(id)]; }
  const Location& operator[](LocationId id) const { return locations[index_of(id)]; }
  const CodeMapping& operator[](MappingId id) const { return mappings[index_of(id)]; }
  const StackNode& operator[](StackId id) const { return stacks[index_of(id)]; }
  const Label& operator[](LabelId id) const { return labels[index_of(id)]; }
  const LabelSet& operator[](LabelSetId id) const { return label_sets[index_of(id)]; }
  const Process& operator[](ProcessIndex id) const { return processes[index_of(id)]; }
  const Thread& operator[](ThreadIndex id) const { return threads[index_of(id)]; }

  /// The location, or the function, of a stack's innermost frame. The stack must not be idle.
  [[nodiscard]] const Location& location_of(StackId stack) const {
    return (*this)[(*this)[stack].location];
  }
  [[nodiscard]] FunctionId function_of(StackId stack) const { return location_of(stack).function; }
  /// The functions of `stack`, outermost first.
  [[nodiscard]] std::vector<FunctionId> functions_of(StackId stack) const;
  /// The value that `key` has in a set, or several with commas between them. Empty if it has none.
  [[nodiscard]] std::string label_value(LabelSetId set, std::string_view key) const;

  [[nodiscard]] std::optional<MetricId> find_metric(std::string_view name) const;
  /// `cpu` unless `prefers_wall_time`, else `wall`, else the one that the file prefers.
  [[nodiscard]] MetricId default_metric() const;
  /// Returns `preferred` unless the thread has no samples of it, and has samples of another time,
  /// as when only one of several sources measures CPU time.
  [[nodiscard]] MetricId metric_of(const Thread& thread, MetricId preferred) const;
  [[nodiscard]] MetricId metric_of(const Thread& thread) const {
    return metric_of(thread, default_metric());
  }

  /// How many samples and blocks are stored in all metrics, whatever their counts.
  [[nodiscard]] std::size_t sample_rows() const;
  /// How many samples were taken, in each thread's `metric_of`. Synthetic rows such as `(kernel)`
  /// do not count.
  [[nodiscard]] std::uint64_t sample_count() const;
  /// Whether the profile has neither samples nor waits. A program that hangs has only waits.
  [[nodiscard]] bool is_empty() const;
  /// The approximate size of the profile in memory.
  [[nodiscard]] std::size_t bytes() const;
  /// "process: thread", with a placeholder for a name that is missing.
  [[nodiscard]] std::string title_of(const Thread& thread) const;
  /// The diagnostics, and a warning for each loss that matters. See `notices_of`.
  [[nodiscard]] Diagnostics notices() const;
};

/// Samples as a source delivered them: in any order, with their durations still to be decided by
/// their thread's `Pacing`. To be queried or written, batches are copied into a builder, which
/// finishes them.
struct Batch : ProfileData {};

/// A finished profile, as `ProfileBuilder::finish` returns it. Each stream of samples is in time
/// order, has its durations, lies within `bounds`, and has no overlaps unless `Metric::overlaps`
/// allows them.
struct Profile : ProfileData {
  [[nodiscard]] Timestamp start() const { return bounds.value_or(TimeRange{}).start; }
  [[nodiscard]] Timestamp end() const { return bounds.value_or(TimeRange{}).end; }
};

}  // namespace stackwire
