#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profile/base/json_text.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/output_clock.h"
#include "profile/query/time_chart.h"

namespace stackwire {
namespace {

using NodeId = CallTree::NodeId;

/// DevTools converts a cpuprofile's times to floating-point milliseconds. A rounding error there
/// makes a bar seem to hold the next one, and Bottom-up's self times come out far too low. Eighths
/// of a millisecond convert exactly, so every time is a multiple of this many microseconds.
constexpr std::int64_t kTimeStep = 125;

std::int64_t step_below(std::int64_t time) {
  return time - (time % kTimeStep + kTimeStep) % kTimeStep;
}
std::int64_t step_above(std::int64_t time) { return step_below(time + kTimeStep - 1); }
std::int64_t nearest_step(std::int64_t time) { return step_below(time + kTimeStep / 2); }

/// The single track of a cpuprofile, in which a sample lasts until the next.
class SingleTrack {
 public:
  explicit SingleTrack(TimeChart& chart)
      : chart_(chart),
        clock_(chart.bounds().start),
        frames_(chart.profile(), CallFrames::Use::cpuprofile),
        tree_(chart.profile(), frames_),
        start_(std::max(nearest_step(clock_(chart.bounds().start)), kTimeStep)),
        last_(start_),
        drawn_until_(start_),
        undrawn_(chart.profile().functions.size()) {
    std::vector<ThreadIndex> sampled = chart.selection().threads();
    std::erase_if(sampled, [&](ThreadIndex thread) { return chart.samples(thread).empty(); });
    is_cpu_time_ = std::ranges::all_of(sampled, [&](ThreadIndex thread) {
      return chart.profile()[chart.metric_of(thread)].name == kCpuMetric;
    });
    if (sampled.size() == 1) {
      add_in_place(sampled.front());
    } else {
      add_end_to_end(sampled);
    }
    const bool keeps_bounds = sampled.size() == 1 || samples_.empty();
    // DevTools freezes on a range of zero.
    end_ = std::max({keeps_bounds ? nearest_step(clock_(chart.bounds().end)) : 0, drawn_until_,
                     start_ + kTimeStep});
  }

  OutputGenerator write() const {
    std::vector<std::vector<NodeId>> children(tree_.size() + 1);
    for (CallTree::NodeId id = CallTree::kRoot; id <= tree_.size(); ++id) {
      const CallTree::Node node = tree_[id];
      if (!node.hidden) children[node.parent].push_back(node.id);
    }
    std::vector<std::size_t> hits(children.size());
    for (const std::int64_t node : samples_) ++hits[node];
    if (hits[CallTree::kIdle] > 0) hits[CallTree::kIdle] = idle_hits();

    std::string text = R"({"nodes":[)";
    for (CallTree::NodeId id = CallTree::kRoot; id <= tree_.size(); ++id) {
      const CallTree::Node node = tree_[id];
      if (node.hidden) continue;
      text +=
          fmt::format(R"({}{{"id":{},"callFrame":{},"hitCount":{},"children":[{}]{}}})",
                      node.id == CallTree::kRoot ? "" : ",", node.id, node.call_frame,
                      hits[node.id], fmt::join(children[node.id], ","), position_ticks(node.id));
      if (text.size() >= kPieceBytes) co_yield std::exchange(text, {});
    }
    co_yield text + fmt::format(R"(],"startTime":{},"endTime":{},"samples":[)", start_, end_);
    for (OutputGenerator part = numbers(samples_); auto piece = part.next();)
      co_yield std::move(*piece);
    co_yield R"(],"timeDeltas":[)";
    for (OutputGenerator part = numbers(deltas_); auto piece = part.next();)
      co_yield std::move(*piece);
    // Without this key, a cpuprofile is read as wall time, which is what V8 measures.
    co_yield is_cpu_time_ && !samples_.empty() ? R"(],"stackwireMetric":"cpu"})" : "]}";
  }

 private:
  void add(NodeId node, std::int64_t time) {
    samples_.push_back(node);
    deltas_.push_back(time - std::exchange(last_, time));
    drawn_until_ = time;
  }

  /// Ends the last sample.
  void add_idle() { add(CallTree::kIdle, drawn_until_); }

  /// Adds a sample that is to start at `time`. Its length is rounded in the direction that keeps it
  /// nearer to its place, but each function carries its rounding error on to its next sample, so
  /// that no function's self time is off by a whole step.
  void add(const Sample& sample, Timestamp time) {
    const bool follows_idle = samples_.empty() || samples_.back() == CallTree::kIdle;
    const std::int64_t start =
        follows_idle ? std::max(nearest_step(clock_(time)), drawn_until_) : drawn_until_;
    const NodeId node = tree_.node_for(sample.stack);
    add(node, start);
    if (sample.stack == StackId::idle) return;

    const Location& place = chart_.profile().location_of(sample.stack);
    if (place.line != 0) ++line_ticks_[{node, place.line}];
    const std::int64_t end = clock_(time + sample.duration);
    std::int64_t& undrawn = undrawn_[index_of(place.function)];
    undrawn += end - clock_(time);
    const std::int64_t length = std::max<std::int64_t>(
        std::clamp(nearest_step(end) - start, step_below(undrawn), step_above(undrawn)), 0);
    undrawn -= length;
    drawn_until_ += length;
    busy_time_ += length;
    ++busy_samples_;
  }

  /// DevTools takes a tick on a line to last the profile's length over the sum of all hit counts.
  /// Idle time therefore needs as many hits as it would have had from a sampler.
  [[nodiscard]] std::size_t idle_hits() const {
    if (busy_time_ == 0) return samples_.size();
    const std::int64_t idle_time = last_ - (start_ + deltas_.front()) - busy_time_;
    return 1 + std::llround(static_cast<double>(idle_time) / busy_time_ * busy_samples_);
  }

  void add_in_place(ThreadIndex thread) {
    // A cpuprofile has no field for a note, so the scale becomes the name of a node.
    if (const std::string scale = chart_.scale_of(thread); !scale.empty())
      tree_.start_branch(scale);
    std::optional<Timestamp> busy_until;
    for (const Sample sample : chart_.samples(thread)) {
      if (busy_until && clock_(*busy_until) < clock_(sample.time)) add_idle();
      add(sample, sample.time);
      busy_until = sample.stack == StackId::idle ? std::nullopt : std::optional(sample.end());
    }
    if (busy_until) add_idle();
  }

  void add_end_to_end(const std::vector<ThreadIndex>& threads) {
    Timestamp time = chart_.bounds().start;
    for (const ThreadIndex thread : threads) {
      std::string title = chart_.profile().title_of(chart_.profile()[thread]);
      if (const std::string scale = chart_.scale_of(thread); !scale.empty())
        title += " (" + scale + ')';
      bool has_branch = false;
      for (const Sample sample : chart_.samples(thread)) {
        if (sample.stack == StackId::idle) continue;
        if (!std::exchange(has_branch, true)) tree_.start_branch(title);
        add(sample, time);
        time += sample.duration;
      }
      // The idle sample also keeps two threads with the same name from being drawn as one bar.
      if (has_branch) add_idle();
    }
  }

  [[nodiscard]] std::string position_ticks(NodeId node) const {
    JsonList ticks;
    for (auto entry = line_ticks_.lower_bound({node, 0});
         entry != line_ticks_.end() && entry->first.first == node; ++entry) {
      ticks.add(fmt::format(R"({{"line":{},"ticks":{}}})", entry->first.second, entry->second));
    }
    return ticks.empty() ? "" : R"(,"positionTicks":[)" + ticks.text() + ']';
  }

  static OutputGenerator numbers(std::span<const std::int64_t> values) {
    constexpr std::size_t kInAPiece = 20'000;
    for (std::size_t i = 0; i < values.size(); i += kInAPiece) {
      std::string text = i == 0 ? "" : ",";
      append_numbers(text, values.subspan(i, std::min(values.size() - i, kInAPiece)));
      co_yield std::move(text);
    }
  }

  TimeChart& chart_;
  OutputClock clock_;
  CallFrames frames_;
  CallTree tree_;
  std::int64_t start_;
  /// The start and the end of the last sample so far.
  std::int64_t last_, drawn_until_;
  /// For each function, the self time that rounding has left out so far.
  std::vector<std::int64_t> undrawn_;
  std::int64_t busy_time_ = 0;
  std::size_t busy_samples_ = 0;
  std::int64_t end_ = 0;
  bool is_cpu_time_ = false;
  std::vector<std::int64_t> samples_, deltas_;
  std::map<std::pair<NodeId, std::uint32_t>, std::size_t> line_ticks_;
};

}  // namespace

OutputGenerator write_cpuprofile(Selection selection) {
  TimeChart chart(selection);
  const SingleTrack track(chart);
  for (OutputGenerator text = track.write(); auto piece = text.next();) co_yield std::move(*piece);
}

}  // namespace stackwire
