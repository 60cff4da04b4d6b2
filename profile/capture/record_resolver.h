#pragma once

#include <unordered_map>

#include "profile/capture/thread_tracker.h"
#include "profile/native/resolve/stack_resolver.h"

namespace stackwire::native {

/// Turns records, in time order, into a profile. Live sampling and perf.data both go through it.
class RecordResolver {
 public:
  /// With `Pacing::cpu_clock`, a sample's period is read as nanoseconds of CPU time.
  using Timing = ThreadTracker::Timing;

  RecordResolver(Binaries& binaries, Timing timing, ProfileBuilder& builder)
      : binaries_(binaries),
        builder_(builder),
        threads_(timing, builder),
        resolver_(binaries, builder) {}

  void add(const Record& record);
  /// From now on, the chains that the kernel has walked go through `trim_to_root`.
  void doubt_call_chains() { doubts_call_chains_ = true; }
  /// As `add` for a `SampleRecord`, which gets these labels.
  void add_sample(const Record& record, LabelSetId labels);
  /// The same for a sample whose stack has been walked already.
  void add_sample(const Record& record, const WalkedStack& walked, LabelSetId labels);

  /// Completes the builder up to `now`. The caller may then empty it, and go on adding records.
  void close_batch(Timestamp now);

 private:
  void on(const Record& record, const SampleRecord& sample);
  void on(const Record& record, const MapRecord& map);
  void on(const Record& record, const NameRecord& name);
  void on(const Record& record, const ForkRecord& fork);
  void on(const Record& record, const ExitRecord& exit);
  void on(const Record& record, const SwitchRecord& change);
  void on(const Record& record, const LossRecord& lost);
  void on(const Record& record, const WarningRecord& warning);
  void on(const Record& record, const MarkerRecord& marker);
  void forget_unmapped_code();

  Binaries& binaries_;
  ProfileBuilder& builder_;

  ThreadTracker threads_;
  StackResolver resolver_;
  bool doubts_call_chains_ = false;
  /// Kept for its memory.
  WalkedStack walked_;
  std::unordered_map<std::int32_t, ProcessCode> code_of_process_;
  std::unordered_map<std::int32_t, StackRepair> repair_of_thread_;
};

}  // namespace stackwire::native
