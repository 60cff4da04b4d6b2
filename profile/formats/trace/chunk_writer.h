#pragma once

#include <span>

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/line_times.h"
#include "profile/formats/trace/table_writer.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {

/// A field that seldom changes from sample to sample, as `[value, count]` pairs.
template <class T>
struct Runs {
  /// Returns whether `value` starts a new run.
  bool add(const T& value, std::size_t count = 1) {
    const bool starts = pairs.empty() || pairs.back().first != value;
    if (starts) pairs.emplace_back(value, 0);
    pairs.back().second += count;
    return starts;
  }

  std::vector<std::pair<T, std::size_t>> pairs;
};

/// The `args.data` of a `ProfileChunk`. What DevTools has no key for goes under `stackwire`.
class ChunkWriter {
 public:
  ChunkWriter(const Profile& profile, const TraceTableWriter& tables, bool with_lines)
      : profile_(profile), tables_(tables), with_lines_(with_lines) {}

  void add_node(const CallTree::Node& node);

  [[gnu::always_inline]] void add_entry(CallTree::NodeId node, std::int64_t delta,
                                        std::uint32_t line) {
    samples_.push_back(node);
    deltas_.push_back(delta);
    if (with_lines_) lines_.push_back(line);
  }

  /// Adds several entries at once. The chunk must have no lines.
  void add_entries(std::span<const std::int64_t> nodes, std::span<const std::int64_t> deltas) {
    samples_.insert(samples_.end(), nodes.begin(), nodes.end());
    deltas_.insert(deltas_.end(), deltas.begin(), deltas.end());
  }

  /// Adds a sample's count, value, labels and stack number. Call it for all samples of a thread,
  /// or for none.
  void add_details(const Sample& sample);

  /// Adds an entry that is not a sample. It ends the previous entry, and is drawn as `node`.
  void add_filler(CallTree::NodeId node, std::int64_t delta) {
    fillers_.push_back(std::ssize(samples_));
    add_entry(node, delta, 0);
  }

  /// How many more entries fit. The chunk must not be full.
  [[nodiscard]] std::size_t room() const { return kMaxChunkEntries - samples_.size(); }
  [[nodiscard]] bool full() const {
    return samples_.size() >= kMaxChunkEntries || bytes_ >= kPieceBytes;
  }

  /// Appends the JSON to `text`, and starts the next chunk.
  void move_into(std::string& text);

 private:
  void move_labels_into(std::string& text);

  const Profile& profile_;
  const TraceTableWriter& tables_;
  bool with_lines_;
  /// The estimated length of the JSON for the nodes and runs.
  std::size_t bytes_ = 0;
  std::vector<CallTree::Node> nodes_, hidden_nodes_;
  std::vector<std::int64_t> samples_, deltas_, lines_, fillers_, stacks_;
  Runs<std::uint64_t> counts_;
  Runs<bool> repaired_;
  Runs<std::int64_t> values_;
  Runs<LabelSetId> labels_;
};

/// Yields one thread's `Profile` event and its `ProfileChunk` events. It clears `tree`.
OutputGenerator profile_events(TimeChart& chart, const TraceLayout& layout,
                               const TraceTableWriter& tables, CallTree& tree,
                               LineTimes& line_times, ThreadIndex thread);

}  // namespace stackwire
