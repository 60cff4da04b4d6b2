#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/model/function.h"
#include "profile/model/losses.h"
#include "profile/model/samples.h"

namespace stackwire {

enum class ProcessIndex : std::uint32_t {};
enum class ThreadIndex : std::uint32_t {};

struct StackNode {
  StackId caller = StackId::idle;
  FunctionId function{};
};

/// Two processes may share a pid, if they come from different files or sources.
struct Process {
  std::int64_t pid = 0;
  std::string name;

  [[nodiscard]] std::string title() const {
    return name.empty() ? "Process " + std::to_string(pid) : name;
  }
};

/// What a source knows about how long its samples last. `durations.h` has the rule for each.
enum class Pacing : std::uint8_t {
  observed,    ///< Only timestamps; the thread is not sampled while it sleeps.
  marks_idle,  ///< The thread is sampled all the time, with an empty stack when idle.
  cpu_clock,   ///< `Sample::duration` is the CPU time that the thread used for this sample.
  stated,      ///< `Sample::duration` is the length itself.
};

enum class WaitKind : std::uint8_t { blocked, preempted };

std::string_view to_string(WaitKind kind);

/// A stretch in which the scheduler had the thread off every CPU.
struct Wait {
  TimeRange time;
  WaitKind kind = WaitKind::blocked;

  bool operator==(const Wait&) const = default;
};

struct Thread {
  ProcessIndex process{};
  std::uint64_t tid = 0;
  std::string name;
  Pacing pacing = Pacing::observed;
  /// The interval that the sampler was asked for, or zero. Only ever a bound on what is observed.
  Duration nominal_period{};
  Samples samples;
  /// The time over which `waits` is complete, if the source reports context switches.
  std::optional<TimeRange> watched;
  std::vector<Wait> waits;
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

/// Samples of any number of threads on one clock. `ProfileBuilder::finish` guarantees that each
/// thread's samples are in time order, have their durations, do not overlap and lie within
/// `bounds`.
struct Profile {
  /// The name of the format or kind of source that this came from.
  std::string format;
  Clock clock = Clock::own;
  /// From the start of the recording to its stop. Always set in a finished profile.
  std::optional<TimeRange> bounds;

  std::vector<Function> functions;
  std::vector<StackNode> stacks = std::vector<StackNode>(1);    // The first is `StackId::idle`.
  std::vector<std::string> tags = std::vector<std::string>(1);  // The first is `TagId::none`.
  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Marker> markers;
  Losses losses;
  /// What a reader of this profile should know, a sentence each.
  std::vector<std::string> warnings;

  const Function& operator[](FunctionId id) const { return functions[index_of(id)]; }
  const StackNode& operator[](StackId id) const { return stacks[index_of(id)]; }
  const std::string& operator[](TagId id) const { return tags[index_of(id)]; }
  const Process& operator[](ProcessIndex id) const { return processes[index_of(id)]; }
  const Thread& operator[](ThreadIndex id) const { return threads[index_of(id)]; }

  [[nodiscard]] Timestamp start() const { return bounds.value_or(TimeRange{}).start; }
  [[nodiscard]] Timestamp end() const { return bounds.value_or(TimeRange{}).end; }
  /// How many samples are stored, whatever their weights.
  [[nodiscard]] std::size_t sample_rows() const;
  /// About how much memory it fills.
  [[nodiscard]] std::size_t bytes() const;
  /// The frames of `stack`, outermost first.
  [[nodiscard]] std::vector<FunctionId> frames_of(StackId stack) const;
  /// "process: thread", with a stand-in for a name that is missing.
  [[nodiscard]] std::string title_of(const Thread& thread) const;
  /// The warnings, and a sentence for each loss.
  [[nodiscard]] std::vector<std::string> notices() const;
};

}  // namespace stackwire
