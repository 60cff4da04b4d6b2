
#include "profile/formats/trace/chunk_writer.h"
#include "profile/formats/trace/drawn_thread.h"
#include "profile/formats/trace/events.h"
#include "profile/model/waits.h"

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

/// Tells which gaps between a thread's samples of CPU time are preemptions.
class Preemptions {
 public:
  Preemptions(const TimeChart& chart, ThreadIndex thread)
      : is_filtered_(!chart.selection().keeps_all_samples()) {
    if (chart.profile()[chart.metric_of(thread)].name != kCpuMetric) return;
    waits_ = chart.profile()[thread].waits;
  }

  /// Whether the thread was kept off the CPU, and never blocked, between `sample` and the next one.
  /// The calls must come in time order.
  bool explain_gap(const Sample& sample, Timestamp next) {
    if (waits_.empty() || sample.stack == StackId::idle) return false;
    const TimeRange between{sample.time, next};
    // Waits that come from the scheduler's totals are only roughly in their place, so preempted
    // time may also explain a later gap. With a filter, a gap may be samples that were left out.
    const TimeRange counted{is_filtered_ ? sample.time : std::exchange(counted_until_, next), next};
    bool has_blocked = false;
    for (const Wait& wait : waits_) {
      if (wait.time.start >= next) break;
      if (wait.kind == WaitKind::blocked) {
        has_blocked |= clip(wait.time, between).has_value();
      } else if (const std::optional<TimeRange> part = clip(wait.time, counted)) {
        unspent_ += part->length();
      }
    }
    while (waits_.size() > 1 && waits_.front().time.end <= next) waits_ = waits_.subspan(1);

    // Interrupts and a hypervisor take some time from a thread without a context switch.
    const Duration slack = is_filtered_ ? sample.duration / 2 : sample.duration * 4;
    const Duration gap = next - sample.end();
    const bool is_explained = !has_blocked && gap <= unspent_ + slack;
    constexpr Duration kMostCarried = std::chrono::milliseconds(100);
    if (is_explained) unspent_ -= gap;
    unspent_ = is_filtered_ ? Duration{} : std::clamp(unspent_, Duration{}, kMostCarried);
    return is_explained;
  }

 private:
  bool is_filtered_;
  /// The waits that do not end before the current sample.
  std::span<const Wait> waits_;
  Timestamp counted_until_ = Timestamp(-kMaxTime);
  /// Preempted time that has not yet been matched to a gap.
  Duration unspent_{};
};

/// Goes through one thread's samples, a chunk at a time.
class ChunkFiller {
 public:
  ChunkFiller(const TimeChart& chart, const Samples& samples, const TraceLayout& layout,
              const TraceTableWriter& tables, CallTree& tree, LineTimes& line_times,
              ThreadIndex thread)
      : profile_(chart.profile()),
        samples_(samples),
        layout_(layout),
        tree_(tree),
        line_times_(line_times),
        preemptions_(chart, thread),
        with_lines_(has_lines(profile_, samples)),
        with_details_(chart.shows_real_time() &&
                      (!samples.are_plain() || tables.chunks_need_stacks())),
        chunk_(profile_, tables, with_lines_),
        time_(layout.time(chart.bounds().start)) {}

  [[nodiscard]] bool done() const { return row_ == samples_.size(); }
  /// The time of the last entry so far.
  [[nodiscard]] std::int64_t time() const { return time_; }

  ChunkWriter& fill() {
    const bool bare = !with_details_ && !with_lines_;
    for (; !done() && !chunk_.full(); ++row_) {
      if (bare && nodes_sent_ == tree_.size()) add_common_samples();
      const CallTree::NodeId node = drawn_node();
      while (nodes_sent_ < tree_.size()) {
        chunk_.add_node(tree_[++nodes_sent_]);
        if (chunk_.full()) return chunk_;
      }
      add_sample(node);
      if (with_details_) chunk_.add_details(samples_[row_]);
    }
    return chunk_;
  }

 private:
  std::int64_t advance_to(std::int64_t next) { return next - std::exchange(time_, next); }

  [[nodiscard]] bool is_kernel_time(std::size_t row) const {
    const Sample sample = samples_[row];
    return sample.count == 0 && sample.stack != StackId::idle &&
           profile_[sample.stack].caller == StackId::idle &&
           view(profile_[profile_.function_of(sample.stack)]) == kKernelTimeFunction;
  }

  /// The kernel time of a user who may not sample the kernel has no callers, and would cut the
  /// stack in two. It is drawn under the callers that the samples around it share.
  CallTree::NodeId drawn_node() {
    const CallTree::NodeId node = tree_.node_for(samples_[row_].stack);
    if (!is_kernel_time(row_)) return node;
    if (row_ >= kernel_rows_end_) {
      for (kernel_rows_end_ = row_; kernel_rows_end_ < samples_.size();) {
        if (!is_kernel_time(kernel_rows_end_)) break;
        ++kernel_rows_end_;
      }
      kernel_node_ = row_ == 0 || kernel_rows_end_ == samples_.size()
                         ? node
                         : tree_.moved_between(node, tree_.node_for(samples_[row_ - 1].stack),
                                               tree_.node_for(samples_[kernel_rows_end_].stack));
    }
    return kernel_node_;
  }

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
    const std::int64_t end = layout_.time(sample.end());
    chunk_.add_entry(node, advance_to(start), line);
    if (line != 0) line_times_.add(profile_[sample.stack].location, end - start);

    const Timestamp* next = row_ + 1 < samples_.size() ? &samples_.times()[row_ + 1] : nullptr;
    if (next != nullptr && end >= layout_.time(*next)) return;
    // A leaf keeps the stack in one piece, and takes no self time from any function.
    const CallTree::NodeId gap = next != nullptr && preemptions_.explain_gap(sample, *next)
                                     ? tree_.leaf_under(node, kPreemptedFunction.name)
                                     : CallTree::kIdle;
    while (nodes_sent_ < tree_.size()) chunk_.add_node(tree_[++nodes_sent_]);
    chunk_.add_filler(gap, advance_to(end));
  }

  const Profile& profile_;
  const Samples& samples_;
  const TraceLayout& layout_;
  CallTree& tree_;
  LineTimes& line_times_;
  Preemptions preemptions_;
  bool with_lines_;
  bool with_details_;
  ChunkWriter chunk_;
  std::int64_t time_;
  std::size_t row_ = 0;
  CallTree::NodeId nodes_sent_ = 0;
  /// The row after the latest run of `(kernel)` rows, and the node as which that run is drawn.
  std::size_t kernel_rows_end_ = 0;
  CallTree::NodeId kernel_node_ = 0;
};

}  // namespace

OutputGenerator profile_events(TimeChart& chart, const TraceLayout& layout,
                               const TraceTableWriter& tables, CallTree& tree,
                               LineTimes& line_times, ThreadIndex thread) {
  const Samples& samples = chart.samples(thread);
  if (samples.empty()) co_return;
  tree.clear();
  ChunkFiller filler(chart, samples, layout, tables, tree, line_times, thread);
  const TraceLayout::Track& track = layout.track(thread);
  const auto opening = [&](std::string_view name) {
    JsonWriter out =
        open_trace_event({name, "disabled-by-default-v8.cpu_profiler", "P", track.pid, track.tid,
                          filler.time(), index_of(thread) + std::uint64_t{1}});
    out.key("data");
    return out;
  };
  co_yield sampling_started_event(track.pid, track.tid, filler.time());
  const std::vector<MetricId> metrics = chart.selection().kept_metrics();
  JsonWriter start = opening("Profile");
  start.open_object().key("startTime").number(filler.time()).key("stackwire").open_object();
  start.key("metric").number(std::ranges::find(metrics, chart.metric_of(thread)) - metrics.begin());
  co_yield start.finish();
  while (!filler.done()) {
    ChunkWriter& chunk = filler.fill();
    JsonWriter out = opening("ProfileChunk");
    std::string event = out.take();
    chunk.move_into(event);
    event += out.finish();
    co_yield std::move(event);
  }
}

}  // namespace stackwire
