#include "profile/query/flame_graph.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <queue>
#include "profile/query/diff.h"

namespace stackwire {
namespace {

using Amounts = FlameGraph::Amounts;
using NodeId = std::uint32_t;

constexpr int kPixelsOfAWideScreen = 2000;

void add(Amounts& sum, const Amounts& part) { sum = {sum[0] + part[0], sum[1] + part[1]}; }
std::int64_t width_of(const Amounts& amounts) { return amounts[0] + amounts[1]; }

/// The stacks of up to two profiles, merged by function. A caller's id is below its callees'.
class MergedTree {
 public:
  struct Node {
    NodeId caller = 0;
    std::uint32_t function = 0;
    NodeId first_callee = 0;
    NodeId next_sibling = 0;
    Amounts self{};
    Amounts total{};
    bool holds_match = false;
  };

  explicit MergedTree(std::vector<Function> rows) : functions_(std::move(rows)) {
    nodes_.push_back({.function = static_cast<std::uint32_t>(functions_.size())});
    functions_.push_back({.kind = FunctionKind::label, .name = "all"});
  }

  /// `row_of` gives the place of each of its functions among the rows.
  void add_selection(const Selection& selection, const std::vector<std::uint32_t>& row_of,
                     std::size_t side) {
    const Profile& profile = selection.profile();
    const std::vector<Cost> self = stack_costs(selection);
    std::vector<NodeId> node_of(self.size());
    for (std::size_t stack = 1; stack < node_of.size(); ++stack) {
      node_of[stack] = node_id(node_of[index_of(profile.stacks[stack].caller)],
                               row_of[index_of(profile.function_of(StackId(stack)))]);
      // A bar cannot be drawn with the negative width that a difference of profiles may give it.
      nodes_[node_of[stack]].self[side] += std::max<std::int64_t>(self[stack].amount, 0);
    }
  }

  /// Sums up the totals, and returns the cost that matches.
  Amounts settle(std::string_view search) {
    matches_.resize(functions_.size());
    for (std::size_t i = 0; i + 1 < functions_.size() && !search.empty(); ++i) {
      matches_[i] = name_contains(functions_[i].name, search);
    }
    for (NodeId id = nodes_.size() - 1; id > 0; --id) {
      Node& node = nodes_[id];
      add(node.total, node.self);
      node.holds_match |= matches_[node.function] && width_of(node.total) > 0;
      add(nodes_[node.caller].total, node.total);
      nodes_[node.caller].holds_match |= node.holds_match;
    }
    Amounts matched{};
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
  NodeId node_id(NodeId caller, std::uint32_t function) {
    const auto [entry, added] = node_ids_.try_emplace(std::pair(caller, function), nodes_.size());
    if (added) {
      const NodeId sibling = std::exchange(nodes_[caller].first_callee, entry->second);
      nodes_.push_back({.caller = caller, .function = function, .next_sibling = sibling});
    }
    return entry->second;
  }

  /// The last is the root's.
  std::vector<Function> functions_;
  std::vector<bool> matches_;
  std::vector<Node> nodes_;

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
    std::int64_t width;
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

  const std::int64_t narrowest = width_of(tree[options.focus].total) / kPixelsOfAWideScreen;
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

std::optional<FlameGraph> make_flame_graph(const Selection& selection, const Selection* before,
                                           const FlameOptions& options) {
  MatchedFunctions functions =
      before != nullptr ? match_functions(*before, selection)
                        : MatchedFunctions{.after = rows_by_function(selection.profile())};
  MergedTree tree(std::move(functions.after.rows));
  tree.add_selection(selection, functions.after.row_of, 0);
  if (before != nullptr) tree.add_selection(*before, functions.before.row_of, 1);
  if (options.focus >= tree.size()) return std::nullopt;
  FlameGraph graph{.metric = selection.metric(), .matched = tree.settle(options.search)};
  graph.total = tree[0].total;
  add_path(graph, tree, options);
  add_widest_callees(graph, tree, options);
  return graph;
}

}  // namespace stackwire
