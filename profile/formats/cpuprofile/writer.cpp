#include <fmt/format.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/formats/cpuprofile/output_clock.h"

namespace stackwire {
namespace {

using NodeId = CallTree::NodeId;

/// The one track of a cpuprofile, in which a sample lasts until the next.
class SingleTrack {
 public:
  explicit SingleTrack(const Profile& profile)
      : clock_(profile),
        frames_(profile, CallFrames::Use::cpuprofile),
        tree_(profile, frames_),
        start_(clock_(profile.start())),
        last_(start_) {
    const auto sampled = [](const Thread& thread) { return !thread.samples.empty(); };
    if (std::ranges::count_if(profile.threads, sampled) == 1) {
      add_in_place(*std::ranges::find_if(profile.threads, sampled));
      end_ = clock_(profile.end());
    } else {
      add_end_to_end(profile);
      end_ = samples_.empty() ? clock_(profile.end()) : last_;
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

  void add_in_place(const Thread& thread) {
    std::optional<Timestamp> busy_until;
    for (const Sample sample : thread.samples) {
      if (busy_until && clock_(*busy_until) < clock_(sample.time))
        add(CallTree::kIdle, *busy_until);
      add(tree_.node_for(sample.stack), sample.time, sample.line);
      busy_until = sample.stack == StackId::idle ? std::nullopt : std::optional(sample.end());
    }
    if (busy_until) add(CallTree::kIdle, *busy_until);
  }

  void add_end_to_end(const Profile& profile) {
    Timestamp time = profile.start();
    for (const Thread& thread : profile.threads) {
      bool has_branch = false;
      for (const Sample sample : thread.samples) {
        if (sample.stack == StackId::idle) continue;
        if (!std::exchange(has_branch, true)) tree_.start_branch(profile.title_of(thread));
        add(tree_.node_for(sample.stack), time, sample.line);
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

OutputGenerator write_cpuprofile(std::shared_ptr<const Profile> profile) {
  const SingleTrack track(*profile);
  for (OutputGenerator text = track.write(); auto piece = text.next();) co_yield std::move(*piece);
}

}  // namespace stackwire
