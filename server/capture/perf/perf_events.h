#pragma once

#include <linux/perf_event.h>

#include <map>
#include <set>
#include <span>

#include "server/capture/perf/perf_ring.h"
#include "server/capture/plan/capture_plan.h"

namespace stackwire::native {

/// Why this process may not use perf events at all, with the remedy. Nothing if it may.
std::optional<std::string> perf_refusal();

/// Whether this process may open events that sample all that runs on a CPU.
bool may_sample_cpus();

/// CPU-clock events on threads, which their later threads and children inherit. The kernel cannot
/// map an inherited event unless it is bound to a CPU, so there is one for each thread and CPU.
/// Only CPUs that are online get a ring, since rings are locked memory. A CPU that goes offline
/// keeps its ring and its events, which work again when it comes back.
class PerfEvents {
 public:
  enum class Attached : std::uint8_t { yes, thread_gone, no_descriptors };
  using Rings = std::vector<std::shared_ptr<PerfRing>>;

  /// Throws `Error`.
  PerfEvents(const CapturePlan& plan, const std::set<int>& cpus);

  /// Opens the thread's events for the rings from `first_ring` on. Throws `Error` if the kernel
  /// refuses.
  Attached attach(int pid, int tid, std::size_t first_ring);

  /// Opens an event for all that runs on a CPU. Unlike those of threads, such an event ends for
  /// good when its CPU goes offline, so this replaces an earlier one. Throws `Error`.
  void attach_to_cpu(int cpu);
  /// Closes the events whose thread has exited, along with all the threads that inherited them.
  void close_finished_events();

  /// Appends a ring for a CPU that has come online, unless it has one. Throws `Error`.
  void add_cpu(int cpu);

  /// Stops recording context switches, for all threads.
  void stop_switches();

  /// Pauses or resumes the records in `fault_rings`.
  void record_every_fault(bool is_on);
  [[nodiscard]] bool records_every_fault() const { return records_every_fault_; }
  /// Small rings that get every page fault, with the top of its stack. `rings` get a sample of
  /// them.
  [[nodiscard]] const Rings& fault_rings() const { return fault_rings_; }

  [[nodiscard]] const Rings& rings() const { return rings_; }
  /// The descriptors of the events that take samples on a CPU.
  [[nodiscard]] std::vector<int> sampling_events(int cpu) const;

 private:
  Attached open_on_each_cpu(perf_event_attr attributes, int pid, int tid,
                            std::span<const std::shared_ptr<PerfRing>> rings,
                            std::multimap<int, Descriptor>& opened) const;
  /// Gives each of the CPUs a ring, of the largest size that can be locked for all of them.
  void map_rings(const std::set<int>& cpus);
  void map_fault_rings(std::size_t first_ring);
  bool try_rings(const std::set<int>& cpus, std::size_t bytes, Rings& mapped);
  /// An event like the one that samples, without its records of mappings and tasks.
  [[nodiscard]] perf_event_attr further_event(std::uint64_t kind) const;
  Attached attach_for_faults(int pid, int tid, std::size_t first_ring);

  perf_event_attr attributes_{};
  bool stack_bytes_may_shrink_;
  RecordLayout layout_;
  Rings rings_;
  /// Each fault ring has the CPU of the ring with the same index in `rings_`. There may be fewer of
  /// them.
  Rings fault_rings_;
  /// The key of each of these maps is the CPU.
  std::multimap<int, Descriptor> events_;
  /// Context switches have events of their own, so that they can end while sampling goes on.
  std::multimap<int, Descriptor> switch_events_;
  std::multimap<int, Descriptor> every_fault_events_;
  bool with_switches_;
  bool with_faults_;
  bool records_every_fault_ = true;
};

}  // namespace stackwire::native
