#pragma once

#include <algorithm>
#include <functional>

#include "profile/capture/ledger.h"
#include "server/capture/groups/process_group.h"

namespace stackwire {

/// `signal` is for a process that samples itself.
enum class SamplerKind : std::uint8_t { automatic, perf, ptrace, signal };

enum class Unwinding : std::uint8_t {
  dwarf,           ///< Each sample copies the stack, which is unwound by the binaries' tables.
  frame_pointers,  ///< perf events follow the frame pointers, and nothing is copied.
};

/// What the user has chosen about the sampling of native programs.
struct SamplingOptions {
  SamplerKind sampler = SamplerKind::automatic;
  Unwinding unwind = Unwinding::dwarf;
  /// How much of the stack each sample copies. 0 is as much as the sampler can afford.
  std::uint32_t stack_bytes = 0;
  /// Whether the frames of Python and other runtimes replace the machine code that runs them.
  bool script_frames = true;
  /// Whether it is recorded when, where and why threads wait.
  bool waits = true;
  /// Whether allocations are sampled too.
  bool memory = false;
};

namespace native {

class HeapRing;

/// A process, or a group of processes, with all their descendants.
struct Scope {
  /// The first process, or 0 for a group.
  int pid = 0;
  /// The process is about to call exec, and what it does until then is not of interest.
  bool is_held = false;
  /// Set if this process samples itself. It names the threads that are not to be sampled.
  std::function<bool(int pid, int tid)> leaves_out;
  /// Set if the processes were started with the allocation sampler preloaded.
  std::shared_ptr<HeapRing> heap_ring;
  std::shared_ptr<ProcessGroup> group;

  [[nodiscard]] bool is_machine() const {
    return group && group->choice().kind == GroupChoice::Kind::machine;
  }
  /// The processes with which a capture starts.
  [[nodiscard]] std::set<int> roots() const { return group ? group->members() : std::set{pid}; }
  /// Returns these processes and their descendants, without those in a cgroup outside the scope.
  [[nodiscard]] std::vector<int> with_descendants(const std::set<int>& pids) const;
};

struct CaptureRequest {
  Scope scope;
  SamplingOptions options;
  /// If no interval is asked for, script frames are read only as often as is cheap for the program.
  std::optional<Duration> interval;
  bool is_wall = false;
  /// Whether page faults are sampled although `options` ask for no memory.
  bool wants_growth = false;
};

struct Capabilities {
  /// Why perf events are refused, with the remedy.
  std::optional<std::string> perf_refusal;
  int cpu_count = 1;
  /// Whether a perf event may sample all that runs on a CPU.
  bool may_sample_cpus = false;
};

/// Which samplers a capture runs, and how. It is decided once, when the capture starts.
struct CapturePlan {
  Scope scope;
  /// The sampler that gives the samples of CPU time. It is never `automatic`.
  SamplerKind sampler = SamplerKind::perf;
  /// Whether there is one perf event for each CPU, in place of events on threads.
  bool samples_cpus = false;
  Duration interval{};
  /// How often /proc is polled for the states of threads, where no context switches are recorded.
  std::optional<Duration> poll_interval;
  /// The least time from one stop of a thread to the next, by ptrace or for its script frames.
  Duration stop_spacing{};
  /// How often ptrace may stop a thread. Beside perf events, it stops only script threads.
  std::optional<Duration> stop_interval;
  /// The share of a CPU that reading script frames at perf events' ticks may take from a program.
  double script_reading_share = 0;
  Unwinding unwind = Unwinding::dwarf;
  std::uint32_t stack_bytes = 0;
  /// Whether `stack_bytes` is only the default, so that less may be copied if the rings are small.
  bool stack_bytes_may_shrink = false;
  bool reads_scripts = false;
  /// Whether the suspended tasks of script runtimes are sampled.
  bool reads_tasks = false;
  bool samples_page_faults = false;
  /// The ledger's options also say whether switches are recorded, blocked stacks are read and /proc
  /// is polled.
  Ledger::Options ledger;

  /// The longest time between two turns of the samplers. A low rate is a request for a low cost,
  /// and waking up is most of the cost.
  [[nodiscard]] Duration longest_pause() const {
    using std::chrono::milliseconds;
    return std::clamp<Duration>(20 * interval, milliseconds(20), milliseconds(250));
  }
};

/// Decides what `SamplerKind::automatic` means. Throws `Error` if the sampler cannot do the job.
SamplerKind resolve_sampler(const CaptureRequest& request, const Capabilities& capabilities);

/// The interval of a capture for which none is asked. `sampler` must not be `automatic`.
Duration usual_interval(const Scope& scope, SamplerKind sampler);

CapturePlan plan_capture(const CaptureRequest& request, const Capabilities& capabilities);

}  // namespace native
}  // namespace stackwire
