#pragma once

#include <unordered_map>

#include "profile/capture/ledger.h"
#include "profile/capture/live_blocks.h"
#include "profile/capture/open_awaits.h"
#include "profile/native/resolve/stack_resolver.h"

namespace stackwire::native {

/// Turns records, in time order, into a profile. Live sampling and perf.data both go through it.
class RecordResolver {
 public:
  RecordResolver(Binaries& binaries, const Ledger::Options& options, ProfileBuilder& builder)
      : binaries_(binaries),
        builder_(builder),
        ledger_(options, builder),
        resolver_(binaries, builder) {
    if (options.with_blocks) {
      blocks_.emplace(std::vector{kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric},
                      options.pacing);
    }
  }

  void add(const Record& record);
  /// From now on, the chains that the kernel has walked go through `trim_to_root`.
  void doubt_call_chains() { doubts_call_chains_ = true; }
  /// Adds a `SampleRecord`, and gives its sample these labels.
  void add_sample(const Record& record, LabelSetId labels);
  /// Adds a sample whose stack has been walked already.
  void add_sample(const Record& record, const WalkedStack& walked, LabelSetId labels);

  /// Completes the builder up to `now`. See `Ledger::close_batch`.
  void close_batch(Timestamp now, bool is_final = true);

 private:
  void add_mapping(const Record& record, const MapRecord& map);
  void add_block(const Record& record, const Sample& resolved);
  void release_block(const Record& record, const ReleaseRecord& release);
  void write_await(std::int32_t pid, const AwaitRecord& await, Timestamp end);
  void forget_unmapped_code();

  Binaries& binaries_;
  ProfileBuilder& builder_;

  Ledger ledger_;
  StackResolver resolver_;
  OpenAwaits awaits_{std::bind_front(&RecordResolver::write_await, this)};
  std::optional<LiveBlocks> blocks_;
  bool doubts_call_chains_ = false;
  /// A buffer that is reused for each sample.
  WalkedStack walked_;
  std::unordered_map<std::int32_t, ProcessCode> code_of_process_;
  std::unordered_map<std::int32_t, StackRepair> repair_of_thread_;
};

}  // namespace stackwire::native
