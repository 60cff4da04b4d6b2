#include <fmt/core.h>

#include "profile/formats/trace/chunk_writer.h"

namespace stackwire {
namespace {

bool has_lines(const Profile& profile, const Samples& samples) {
  if (profile.locations.size() < samples.size() &&
      std::ranges::none_of(profile.locations, &Location::line))
    return false;
  for (const Sample sample : samples) {
    const StackId stack = sample.stack;
    if (stack != StackId::idle && profile.location_of(stack).line != 0) return true;
  }
  return false;
}

/// Goes through one thread's samples, a chunk at a time.
class ChunkFiller {
 public:
  ChunkFiller(const TimeChart& chart, const Samples& samples, const TraceLayout& layout,
              const TraceTableWriter& tables, CallTree& tree)
      : profile_(chart.profile()),
        samples_(samples),
        layout_(layout),
        tree_(tree),
        with_lines_(has_lines(profile_, samples)),
        with_details_(chart.shows_real_time() &&
                      (!samples.are_plain() || tables.chunks_need_stacks())),
        chunk_(profile_, tables, with_lines_),
        time_(layout.time(chart.bounds().start)) {}

  [[nodiscard]] bool done() const { return row_ == samples_.size(); }
  /// Of the last entry so far.
  [[nodiscard]] std::int64_t time() const { return time_; }

  ChunkWriter& fill() {
    const bool bare = !with_details_ && !with_lines_;
    for (; !done() && !chunk_.full(); ++row_) {
      if (bare && nodes_sent_ == tree_.nodes().size()) add_common_samples();
      const CallTree::NodeId node = tree_.node_for(samples_[row_].stack);
      while (nodes_sent_ < tree_.nodes().size()) {
        chunk_.add_node(tree_.nodes()[nodes_sent_++]);
        if (chunk_.full()) return chunk_;
      }
      add_sample(node);
      if (with_details_) chunk_.add_details(samples_[row_]);
    }
    return chunk_;
  }

 private:
  std::int64_t advance_to(std::int64_t next) { return next - std::exchange(time_, next); }

  /// The fast path, for samples whose node is known and that end where the next begins. It stops
  /// before the thread's last sample and the chunk's last entry, because `fill` adds one more.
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
    const std::uint32_t line =
        with_lines_ && sample.stack != StackId::idle ? profile_.location_of(sample.stack).line : 0;
    const std::int64_t start = layout_.time(sample.time);
    // DevTools charges a line with the time since the entry before, which here is a whole gap.
    if (in_gap_ && line != 0) {
      const std::int64_t one_before = start - (layout_.time(sample.end()) - start);
      if (one_before > time_) chunk_.add_filler(advance_to(one_before));
    }
    chunk_.add_entry(node, advance_to(start), line);
    const Timestamp* next = row_ + 1 < samples_.size() ? &samples_.times()[row_ + 1] : nullptr;
    in_gap_ = next == nullptr ||
              (sample.end() != *next && layout_.time(sample.end()) < layout_.time(*next));
    if (in_gap_) chunk_.add_filler(advance_to(layout_.time(sample.end())));
  }

  const Profile& profile_;
  const Samples& samples_;
  const TraceLayout& layout_;
  CallTree& tree_;
  bool with_lines_;
  bool with_details_;
  ChunkWriter chunk_;
  std::int64_t time_;
  std::size_t row_ = 0;
  std::size_t nodes_sent_ = 0;
  bool in_gap_ = false;
};

}  // namespace

OutputGenerator profile_events(TimeChart& chart, const TraceLayout& layout,
                               const TraceTableWriter& tables, CallTree& tree, ThreadIndex thread) {
  const Samples& samples = chart.samples(thread);
  if (samples.empty()) co_return;
  tree.clear();
  ChunkFiller filler(chart, samples, layout, tables, tree);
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
  const std::vector<MetricId> metrics = chart.selection().kept_metrics();
  co_yield opening("Profile") +
      fmt::format(R"({{"startTime":{},"stackwire":{{"metric":{}}}}}}}}})", filler.time(),
                  std::ranges::find(metrics, chart.metric_of(thread)) - metrics.begin());
  while (!filler.done()) {
    ChunkWriter& chunk = filler.fill();
    std::string event = opening("ProfileChunk");
    chunk.move_into(event);
    event += "}}";
    co_yield std::move(event);
  }
}

}  // namespace stackwire
