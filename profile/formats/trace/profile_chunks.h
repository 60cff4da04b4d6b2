#pragma once

#include "profile/formats/reading/json.h"
#include "profile/formats/reading/node_table.h"

namespace stackwire {

/// The `ProfileChunk` events of one profile, which may come in any order.
class ProfileChunks {
 public:
  /// `data` is the event's `args.data`.
  void read_chunk(json::Value data, Duration event_time, ProfileBuilder& builder);

  /// Whether stackwire wrote the chunks, so that every sample's length is known.
  [[nodiscard]] Pacing pacing() const { return ours_ ? Pacing::stated : Pacing::marks_idle; }
  [[nodiscard]] std::size_t entries() const;

  /// Adds the samples, counting their deltas from `start`, and frees them here. If the thread is
  /// `followed` by a later profile, the time until then is idle, not the last sample's.
  void move_into(ProfileBuilder& builder, ThreadIndex thread, Timestamp start, bool followed);

 private:
  /// A field that is stored as `[value, count]` pairs.
  template <class T>
  struct Runs {
    std::vector<std::pair<T, std::uint64_t>> runs;
    std::size_t position = 0;

    T next(T usual) {
      while (position < runs.size() && runs[position].second == 0) ++position;
      if (position == runs.size()) return usual;
      --runs[position].second;
      return runs[position].first;
    }
  };

  struct Chunk {
    Duration event_time{};
    std::vector<std::int64_t> nodes;
    std::vector<Duration> deltas;
    std::vector<std::uint32_t> lines;
    std::vector<std::uint64_t> fillers;
    Runs<std::uint64_t> weights;
    Runs<bool> repaired;
    Runs<TagId> vm_tags, user_tags, fibers;
  };

  void read_ours(json::Value ours, Chunk& chunk, ProfileBuilder& builder);
  Sample sample_at(Chunk& chunk, std::size_t entry, ProfileBuilder& builder);

  NodeTable nodes_;
  std::vector<Chunk> chunks_;
  bool ours_ = false;
};

}  // namespace stackwire
