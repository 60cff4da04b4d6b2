#include <fmt/format.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/output_clock.h"
#include "profile/query/time_chart.h"

namespace stackwire {
namespace {

using NodeId = CallTree::NodeId;

/// The one track of a cpuprofile, in which a sample lasts until the next.
class SingleTrack {
 public:
  explicit SingleTrack(TimeChart& chart)
      : chart_(chart),
        clock_(chart.bounds().start),
        frames_(chart.profile(), CallFrames::Use::cpuprofile),
        tree_(chart.profile(), frames_),
        start_(clock_(chart.bounds().start)),
        last_(start_) {
    std::vector<ThreadIndex> sampled = chart.selection().threads();
    std::erase_if(sampled, [&](ThreadIndex thread) { return chart.samples(thread).empty(); });
    if (sampled.size() == 1) {
      add_in_place(sampled.front());
      end_ = clock_(chart.bounds().end);
    } else {
      add_end_to_end(sampled);
      end_ = samples_.empty() ? clock_(chart.bounds().end) : last_;
    }
    end_ = std::max(end_, start_ + 1);  // DevTools freezes on a range of zero.
  }

  OutputGenerator write() const {
    std::vector<std::vector<NodeId>> children(tree_.nodes().size() + 1);
    for (const CallTree::Node& node : tree_.nodes()) {
      if (!node.hidden) children[node.parent].push_back(node.id);
    }
    std::vector<std::size_t> hits(children.size());
    for (const std::int64_t node : samples_) ++hits[node];

    std::string text = R"({"nodes":[)";
    for (const CallTree::Node& node : tree_.nodes()) {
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
    co_yield "]}";
  }

 private:
  void add(NodeId node, Timestamp time, std::uint32_t line = 0) {
    samples_.push_back(node);
    deltas_.push_back(clock_(time) - last_);
    last_ = clock_(time);
    if (line != 0) ++line_ticks_[{node, line}];
  }

  void add(const Sample& sample, Timestamp time) {
    const bool is_idle = sample.stack == StackId::idle;
    add(tree_.node_for(sample.stack), time,
        is_idle ? 0 : chart_.profile().location_of(sample.stack).line);
  }

  void add_in_place(ThreadIndex thread) {
    // A cpuprofile has no place for a remark but the name of a node.
    if (const std::string scale = chart_.scale_of(thread); !scale.empty())
      tree_.start_branch(scale);
    std::optional<Timestamp> busy_until;
    for (const Sample sample : chart_.samples(thread)) {
      if (busy_until && clock_(*busy_until) < clock_(sample.time))
        add(CallTree::kIdle, *busy_until);
      add(sample, sample.time);
      busy_until = sample.stack == StackId::idle ? std::nullopt : std::optional(sample.end());
    }
    if (busy_until) add(CallTree::kIdle, *busy_until);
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
      // Also keeps two threads of one name from being drawn as one bar.
      if (has_branch) add(CallTree::kIdle, time);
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
  std::int64_t last_;
  std::int64_t end_ = 0;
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
