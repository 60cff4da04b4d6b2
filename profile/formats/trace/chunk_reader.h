#pragma once

#include "profile/formats/input/json.h"
#include "profile/formats/to_samples/node_table.h"
#include "profile/formats/trace/table_reader.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {

/// The `ProfileChunk` events of one profile, which may come in any order.
class ChunkReader {
 public:
  /// `data` is the event's `args.data`.
  void read_chunk(json::Value data, Duration event_time, ProfileBuilder& builder);

  /// Whether stackwire wrote the chunks, so that every sample's length is known.
  [[nodiscard]] Pacing pacing() const { return ours_ ? Pacing::stated : Pacing::marks_idle; }
  [[nodiscard]] std::size_t entries() const;

  struct Destination {
    ThreadIndex thread{};
    MetricId metric{};
    /// The time to which the first delta is added.
    Timestamp start;
    /// Whether a later profile follows on the thread. If so, the time until then is idle, and is
    /// not added to the last sample.
    bool followed = false;
  };

  /// Adds the samples to the builder, and frees them here.
  void move_into(ProfileBuilder& builder, const TraceTableReader& tables, const Destination& to);

 private:
  /// A field that is stored as `[value, count]` pairs.
  template <class T>
  struct StoredRuns {
    std::vector<std::pair<T, std::uint64_t>> runs;
    std::size_t position = 0;

    const T& next(const T& usual) {
      while (position < runs.size() && runs[position].second == 0) ++position;
      // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used at once.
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
    std::vector<std::int64_t> stacks;
    /// How many of `stacks` have been used. Fillers have none.
    std::size_t stacks_used = 0;
    StoredRuns<std::uint64_t> counts;
    StoredRuns<std::int64_t> values, label_sets;
    StoredRuns<bool> repaired;
    /// In the order of `kChunkTagKeys`.
    std::array<StoredRuns<std::string>, kChunkTagKeys.size()> tags;
  };

  void read_ours(json::Value ours, Chunk& chunk, ProfileBuilder& builder);
  Sample sample_at(Chunk& chunk, std::size_t entry, ProfileBuilder& builder,
                   const TraceTableReader& tables);

  NodeTable nodes_;
  std::vector<Chunk> chunks_;
  bool ours_ = false;
};

}  // namespace stackwire
