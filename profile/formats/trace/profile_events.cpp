#include <fmt/core.h>

#include "profile/formats/trace/chunk.h"

namespace stackwire {
namespace {

/// Goes through one thread's samples, a chunk at a time.
class ChunkFiller {
 public:
  ChunkFiller(const Profile& profile, const Samples& samples, const TraceLayout& layout,
              CallTree& tree)
      : samples_(samples),
        layout_(layout),
        tree_(tree),
        chunk_(profile, samples.has_lines()),
        time_(layout.time(profile.start())) {}

  [[nodiscard]] bool done() const { return row_ == samples_.size(); }
  /// Of the last entry so far.
  [[nodiscard]] std::int64_t time() const { return time_; }

  Chunk& fill() {
    const bool plain = samples_.are_plain();
    const bool bare = plain && !samples_.has_lines();
    for (; !done() && !chunk_.full(); ++row_) {
      if (bare && nodes_sent_ == tree_.nodes().size()) add_common_samples();
      const CallTree::NodeId node = tree_.node_for(samples_[row_].stack);
      while (nodes_sent_ < tree_.nodes().size()) {
        chunk_.add_node(tree_.nodes()[nodes_sent_++]);
        if (chunk_.full()) return chunk_;
      }
      add_sample(node);
      if (!plain) chunk_.add_details(samples_[row_]);
    }
    return chunk_;
  }

 private:
  std::int64_t advance_to(std::int64_t next) { return next - std::exchange(time_, next); }

  /// Most samples have a known node and touch the next. This adds a run of those, with its state in
  /// registers. It leaves a sample, and room for it.
  void add_common_samples() {
    constexpr std::size_t kAtOnce = 256;
    std::array<std::int64_t, kAtOnce> nodes;
    std::array<std::int64_t, kAtOnce> deltas;
    const std::size_t most = std::min({kAtOnce, samples_.size() - row_ - 1, chunk_.room() - 1});
    std::int64_t time = time_;
    std::size_t count = 0;
    for (; count < most; ++count) {
      const Sample sample = samples_[row_ + count];
      nodes[count] = tree_.known_node_for(sample.stack);
      if (nodes[count] == 0 || sample.end() != samples_.times()[row_ + count + 1]) break;
      const std::int64_t start = layout_.time(sample.time);
      deltas[count] = start - std::exchange(time, start);
    }
    chunk_.add_entries({nodes.data(), count}, {deltas.data(), count});
    row_ += count;
    time_ = time;
  }

  void add_sample(CallTree::NodeId node) {
    const Sample sample = samples_[row_];
    const std::int64_t start = layout_.time(sample.time);
    // DevTools charges a line with the time since the entry before, which here is a whole gap.
    if (in_gap_ && sample.line != 0) {
      const std::int64_t one_before = start - (layout_.time(sample.end()) - start);
      if (one_before > time_) chunk_.add_filler(advance_to(one_before));
    }
    chunk_.add_entry(node, advance_to(start), sample.line);
    const Timestamp* next = row_ + 1 < samples_.size() ? &samples_.times()[row_ + 1] : nullptr;
    in_gap_ = next == nullptr ||
              (sample.end() != *next && layout_.time(sample.end()) < layout_.time(*next));
    if (in_gap_) chunk_.add_filler(advance_to(layout_.time(sample.end())));
  }

  const Samples& samples_;
  const TraceLayout& layout_;
  CallTree& tree_;
  Chunk chunk_;
  std::int64_t time_;
  std::size_t row_ = 0;
  std::size_t nodes_sent_ = 0;
  bool in_gap_ = false;
};

}  // namespace

OutputGenerator profile_events(const Profile& profile, const TraceLayout& layout, CallTree& tree,
                               ThreadIndex thread) {
  if (profile[thread].samples.empty()) co_return;
  tree.clear();
  ChunkFiller filler(profile, profile[thread].samples, layout, tree);
  const TraceLayout::Track& track = layout.track(thread);
  const auto opening = [&](std::string_view name) {
    return fmt::format(R"({{"name":"{}","cat":"disabled-by-default-v8.cpu_profiler","ph":"P",)"
                       R"("id":"{:#x}","pid":{},"tid":{},"ts":{},"args":{{"data":)",
                       name, index_of(thread) + 1, track.pid, track.tid, filler.time());
  };
  // In Chromium 150, a thread with nothing but samples gets no track. This event is not drawn.
  co_yield fmt::format(R"({{"name":"SamplingStarted","cat":"stackwire","ph":"I","s":"t",)"
                       R"("pid":{},"tid":{},"ts":{},"args":{{}}}})",
                       track.pid, track.tid, filler.time());
  co_yield opening("Profile") + fmt::format(R"({{"startTime":{}}}}}}})", filler.time());
  while (!filler.done()) {
    Chunk& chunk = filler.fill();
    std::string event = opening("ProfileChunk");
    chunk.move_into(event);
    event += "}}";
    co_yield std::move(event);
  }
}

}  // namespace stackwire
