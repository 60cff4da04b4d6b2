#include "profile/query/flame_graph.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <queue>

namespace stackwire {
namespace {

using Times = FlameGraph::Times;
using NodeId = std::uint32_t;

constexpr int kPixelsOfAWideScreen = 2000;

void add(Times& sum, const Times& part) { sum = {sum[0] + part[0], sum[1] + part[1]}; }
Duration width_of(const Times& times) { return times[0] + times[1]; }

/// The stacks of up to two profiles, merged by function. A caller's id is below its callees'.
class MergedTree {
 public:
  struct Node {
    NodeId caller = 0;
    std::uint32_t function = 0;
    NodeId first_callee = 0;
    NodeId next_sibling = 0;
    Times self{};
    Times total{};
    bool holds_match = false;
  };

  void add_profile(const Profile& profile, std::size_t side) {
    std::vector<std::uint32_t> function_of;
    function_of.reserve(profile.functions.size());
    for (const Function& function : profile.functions)
      function_of.push_back(function_id(view(function)));
    std::vector<NodeId> node_of(profile.stacks.size());
    for (std::size_t stack = 1; stack < node_of.size(); ++stack) {
      const auto [caller, function] = profile.stacks[stack];
      node_of[stack] = node_id(node_of[index_of(caller)], function_of[index_of(function)]);
    }
    for (const Thread& thread : profile.threads) {
      for (const Sample sample : thread.samples) {
        if (sample.stack == StackId::idle) continue;
        nodes_[node_of[index_of(sample.stack)]].self[side] += sample.duration;
      }
    }
  }

  /// Sums up the totals, and returns the time that matches.
  Times settle(std::string_view search) {
    matches_.resize(functions_.size());
    for (std::size_t i = 1; i < functions_.size() && !search.empty(); ++i) {
      matches_[i] = name_contains(functions_[i].name, search);
    }
    for (NodeId id = nodes_.size() - 1; id > 0; --id) {
      Node& node = nodes_[id];
      add(node.total, node.self);
      node.holds_match |= matches_[node.function] && width_of(node.total) > Duration{};
      add(nodes_[node.caller].total, node.total);
      nodes_[node.caller].holds_match |= node.holds_match;
    }
    Times matched{};
    std::vector<bool> under_match(nodes_.size());
    for (NodeId id = 1; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      under_match[id] = under_match[node.caller] || matches_[node.function];
      if (under_match[id]) add(matched, node.self);
    }
    return matched;
  }

  [[nodiscard]] FlameGraph::Bar bar(NodeId id, std::size_t caller) const {
    const Node& node = nodes_[id];
    return {id,         caller, functions_[node.function], node.self,
            node.total, {},     matches_[node.function]};
  }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  const Node& operator[](NodeId id) const { return nodes_[id]; }

 private:
  std::uint32_t function_id(FunctionView function) {
    function.script_id = 0;  // As in a report: one function has several.
    const auto [entry, added] = function_ids_.try_emplace(function, functions_.size());
    if (added) functions_.push_back(function);
    return entry->second;
  }

  NodeId node_id(NodeId caller, std::uint32_t function) {
    const auto [entry, added] = node_ids_.try_emplace(std::pair(caller, function), nodes_.size());
    if (added) {
      const NodeId sibling = std::exchange(nodes_[caller].first_callee, entry->second);
      nodes_.push_back({.caller = caller, .function = function, .next_sibling = sibling});
    }
    return entry->second;
  }

  std::vector<FunctionView> functions_ = {{.kind = FunctionKind::label, .name = "all"}};
  std::vector<bool> matches_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  boost::unordered_flat_map<FunctionView, std::uint32_t, FunctionHash> function_ids_;
  boost::unordered_flat_map<std::pair<NodeId, std::uint32_t>, NodeId> node_ids_;
};

void add_path(FlameGraph& graph, const MergedTree& tree, const FlameOptions& options) {
  std::vector<NodeId> path = {options.focus};
  while (path.back() != 0 && path.size() <= options.max_depth) {
    path.push_back(tree[path.back()].caller);
  }
  for (; !path.empty(); path.pop_back()) {
    graph.bars.push_back(tree.bar(path.back(), graph.focus));
    graph.focus = graph.bars.size() - 1;
  }
}

void add_widest_callees(FlameGraph& graph, const MergedTree& tree, const FlameOptions& options) {
  struct Candidate {
    Duration width;
    NodeId node;
    std::size_t caller;
    std::size_t depth;

    auto operator<=>(const Candidate&) const = default;
  };
  std::priority_queue<Candidate> candidates;
  const auto offer_callees = [&](std::size_t bar, std::size_t depth) {
    for (NodeId id = tree[graph.bars[bar].id].first_callee; id != 0; id = tree[id].next_sibling) {
      candidates.push({width_of(tree[id].total), id, bar, depth});
    }
  };

  const Duration narrowest = width_of(tree[options.focus].total) / kPixelsOfAWideScreen;
  for (offer_callees(graph.focus, 1); !candidates.empty();) {
    const Candidate widest = candidates.top();
    candidates.pop();
    if (widest.width > narrowest && widest.depth <= options.max_depth &&
        graph.bars.size() - graph.focus <= options.max_bars) {
      graph.bars.push_back(tree.bar(widest.node, widest.caller));
      offer_callees(graph.bars.size() - 1, widest.depth + 1);
    } else {
      add(graph.bars[widest.caller].pruned, tree[widest.node].total);
      graph.bars[widest.caller].pruned_matches |= tree[widest.node].holds_match;
    }
  }
}

}  // namespace

bool name_contains(std::string_view name, std::string_view text) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return text.empty() || !std::ranges::search(name, text, {}, lower, lower).empty();
}

std::optional<FlameGraph> make_flame_graph(const Profile& profile, const Profile* before,
                                           const FlameOptions& options) {
  MergedTree tree;
  tree.add_profile(profile, 0);
  if (before != nullptr) tree.add_profile(*before, 1);
  if (options.focus >= tree.size()) return std::nullopt;
  FlameGraph graph{.matched = tree.settle(options.search)};
  graph.busy = tree[0].total;
  add_path(graph, tree, options);
  add_widest_callees(graph, tree, options);
  return graph;
}

}  // namespace stackwire
