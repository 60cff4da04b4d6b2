#pragma once

#include <linux/perf_event.h>

#include <set>

#include "profile/native/records/perf_record.h"
#include "server/capture/feed/feed.h"
#include "server/capture/perf/perf_ring.h"

namespace stackwire::native {

/// Why this process may not use perf events at all, with the remedy. Nothing if it may.
std::optional<std::string> perf_refusal();

/// CPU-clock events on threads, which their later threads and children inherit. The kernel cannot
/// map an inherited event unless it is bound to a CPU, so there is one for each thread and CPU.
/// Only CPUs that are online get a ring, since rings are locked memory. A CPU that goes offline
/// keeps its ring and its events, which work again when it comes back.
class PerfEvents {
 public:
  enum class Attached : std::uint8_t { yes, thread_gone, no_descriptors };

  /// Throws `Error`.
  PerfEvents(const FeedOptions& options, const std::set<int>& cpus);

  /// Opens the thread's events for the rings from `first_ring` on. Throws `Error` if the kernel
  /// refuses.
  Attached attach(int pid, int tid, std::size_t first_ring);

  /// Appends a ring for a CPU that has come online, unless it has one. Throws `Error`.
  void add_cpu(int cpu);

  /// There are no more records of context switches, of any thread.
  void stop_switches();

  [[nodiscard]] bool records_switches() const { return with_switches_; }
  [[nodiscard]] bool samples_kernel() const { return attributes_.exclude_kernel == 0; }
  [[nodiscard]] const RecordLayout& layout() const { return layout_; }
  std::vector<PerfRing>& rings() { return rings_; }

 private:
  Attached open_on_each_cpu(perf_event_attr attributes, int pid, int tid, std::size_t first_ring,
                            std::vector<Descriptor>& opened);
  /// Gives each of the CPUs a ring, of the largest size that can be locked for all of them.
  void map_rings(const std::set<int>& cpus);
  bool try_rings(const std::set<int>& cpus, std::size_t bytes);

  perf_event_attr attributes_{};
  bool stack_bytes_may_shrink_;
  RecordLayout layout_;
  std::vector<PerfRing> rings_;
  std::vector<Descriptor> events_;
  /// Context switches have events of their own, so that they can end while sampling goes on.
  std::vector<Descriptor> switch_events_;
  bool with_switches_;
};

}  // namespace stackwire::native
