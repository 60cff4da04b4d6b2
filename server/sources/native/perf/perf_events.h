#pragma once

#include <linux/perf_event.h>

#include "profile/native/records/perf_record.h"
#include "server/sources/native/feed/feed.h"
#include "server/sources/native/perf/perf_ring.h"

namespace stackwire::native {

/// Why this process may not use perf events at all, with the remedy. Nothing if it may.
std::optional<std::string> perf_refusal();

/// CPU-clock events on threads, which their later threads and children inherit. The kernel cannot
/// map an inherited event unless it is bound to a CPU, so there is one for each thread and CPU.
class PerfEvents {
 public:
  enum class Attached : std::uint8_t { yes, thread_gone, no_descriptors };

  /// Throws `Error`.
  explicit PerfEvents(const FeedOptions& options);

  /// Throws `Error` if the kernel refuses.
  Attached attach(int pid, int tid);

  /// There are no more records of context switches, of any thread.
  void stop_switches();

  [[nodiscard]] bool samples_kernel() const { return attributes_.exclude_kernel == 0; }
  [[nodiscard]] const RecordLayout& layout() const { return layout_; }
  std::vector<PerfRing>& rings() { return rings_; }

 private:
  Attached open_on_each_cpu(const perf_event_attr& attributes, int pid, int tid,
                            std::vector<Descriptor>& opened);
  void map_rings();
  bool try_rings(std::size_t bytes);

  perf_event_attr attributes_{};
  RecordLayout layout_;
  std::vector<PerfRing> rings_;
  std::size_t ring_bytes_ = 0;
  std::vector<Descriptor> events_;
  /// Context switches have events of their own, so that they can end while sampling goes on.
  std::vector<Descriptor> switch_events_;
  bool with_switches_;
};

}  // namespace stackwire::native
