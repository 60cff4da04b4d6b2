#pragma once

#include <map>
#include <unordered_map>

#include "profile/model/builder.h"

namespace stackwire {

/// Tracks the sampled blocks that programs still hold, and writes allocations and releases into a
/// live source's batches. Its memory use is proportional to the held blocks and their distinct
/// stacks.
class LiveBlocks {
 public:
  /// `metrics` are the memory metrics that the source provides. Its threads have this `pacing`.
  LiveBlocks(std::vector<std::string_view> metrics, Pacing pacing)
      : metrics_(std::move(metrics)), pacing_(pacing) {}

  /// Records an allocation. `id`, such as an address, identifies the block in its process, and an
  /// earlier block with that id is released. The block's stack and labels must belong to the
  /// builder that is next passed to `close_batch`.
  void allocate(std::int64_t pid, std::uint64_t tid, std::uint64_t id, const Block& block);
  /// Does nothing if no block has this id. `is_leaked` becomes `Block::is_leaked`.
  void release(std::int64_t pid, std::uint64_t id, Timestamp time, bool is_leaked = false);
  /// Releases the mappings between two addresses, or their parts. A mapping's id is its address.
  void unmap(std::int64_t pid, std::uint64_t start, std::uint64_t end, Timestamp time);
  /// Releases everything that the process still holds, and marks it as leaked.
  void end_process(std::int64_t pid, Timestamp time);

  /// Writes all that has happened since the last call.
  void close_batch(ProfileBuilder& batch);

 private:
  struct Entry {
    std::int64_t pid = 0;
    std::uint64_t tid = 0;
    Block block;
    /// Whether the block was written to an earlier batch. Its stack and labels are then in
    /// `stacks_`.
    bool is_reported = false;
  };
  using EntriesById = std::map<std::uint64_t, Entry>;
  struct Holdings {
    EntriesById heap;
    EntriesById mappings;
  };

  void finish(Entry entry, Timestamp time, bool is_leaked);

  std::vector<std::string_view> metrics_;
  Pacing pacing_;
  std::unordered_map<std::int64_t, Holdings> processes_;
  /// The process and the id of each heap block since the last batch, which may be released by now.
  std::vector<std::pair<std::int64_t, std::uint64_t>> new_blocks_;
  std::vector<Entry> released_;
  ProfileBuilder stacks_;
};

}  // namespace stackwire
