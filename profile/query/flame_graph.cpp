#include "profile/query/flame_graph.h"

#include <algorithm>
#include <queue>

#include "profile/query/function_matching.h"
#include "profile/query/merged_tree.h"

namespace stackwire {
namespace {

using Amounts = FlameGraph::Amounts;
using NodeId = std::uint32_t;

constexpr int kPixelsOfAWideScreen = 2000;

std::int64_t width_of(const Amounts& amounts) { return amounts[0] + amounts[1]; }

/// A bar cannot be drawn with the negative width that a difference of profiles may give it.
std::vector<Cost> drawable_costs(const Selection& selection) {
  std::vector<Cost> self = stack_costs(selection);
  for (Cost& cost : self) cost.amount = std::max<std::int64_t>(cost.amount, 0);
  return self;
}

/// A call tree, and which of its nodes match a search.
class SearchedTree {
 public:
  SearchedTree(const MergedTree& tree, const std::vector<Function>& rows, std::string_view search)
      : tree_(tree), rows_(rows), matching_rows_(rows.size()), holds_match_(tree.size()) {
    for (std::size_t row = 0; row < rows.size() && !search.empty(); ++row) {
      matching_rows_[row] = name_contains(rows[row].name, search);
    }
    for (NodeId id = tree.size() - 1; id > 0; --id) {
      if (matches(id) && width_of(tree[id].total) > 0) holds_match_[id] = true;
      if (holds_match_[id]) holds_match_[tree[id].caller] = true;
    }
  }

  /// The cost in and under the nodes that match.
  [[nodiscard]] Amounts matched() const {
    Amounts sum{};
    std::vector<bool> under_match(tree_.size());
    for (NodeId id = 1; id < tree_.size(); ++id) {
      under_match[id] = under_match[tree_[id].caller] || matches(id);
      if (under_match[id]) add_amounts(sum, tree_[id].self);
    }
    return sum;
  }

  [[nodiscard]] FlameGraph::Bar bar(NodeId id, std::size_t caller) const {
    const MergedTree::Node& node = tree_[id];
    return {id,         caller,     id == 0 ? kRootFunction.as<std::string>() : rows_[node.row],
            node.self,  node.total, {},
            matches(id)};
  }
  [[nodiscard]] bool holds_match(NodeId id) const { return holds_match_[id]; }
  const MergedTree::Node& operator[](NodeId id) const { return tree_[id]; }

 private:
  [[nodiscard]] bool matches(NodeId id) const { return id != 0 && matching_rows_[tree_[id].row]; }

  const MergedTree& tree_;
  const std::vector<Function>& rows_;
  std::vector<bool> matching_rows_;
  std::vector<bool> holds_match_;
};

void add_path(FlameGraph& graph, const SearchedTree& tree, const FlameOptions& options) {
  std::vector<NodeId> path = {options.focus};
  while (path.back() != 0 && path.size() <= options.max_depth) {
    path.push_back(tree[path.back()].caller);
  }
  for (; !path.empty(); path.pop_back()) {
    graph.bars.push_back(tree.bar(path.back(), graph.focus));
    graph.focus = graph.bars.size() - 1;
  }
}

void add_widest_callees(FlameGraph& graph, const SearchedTree& tree, const FlameOptions& options) {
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
      add_amounts(graph.bars[widest.caller].pruned, tree[widest.node].total);
      graph.bars[widest.caller].pruned_matches |= tree.holds_match(widest.node);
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
  MergedTree merged;
  std::vector<Function> rows;
  if (before != nullptr) {
    MatchedFunctions functions = match_functions({before, 1}, {&selection, 1});
    merged.add(selection.profile(), drawable_costs(selection), functions.row_of[kAfter][0], 0);
    merged.add(before->profile(), drawable_costs(*before), functions.row_of[kBefore][0], 1);
    rows = std::move(functions.rows);
  } else {
    FunctionRows functions = rows_by_function(selection.profile());
    merged.add(selection.profile(), drawable_costs(selection), functions.row_of, 0);
    rows = std::move(functions.rows);
  }
  if (options.focus >= merged.size()) return std::nullopt;
  merged.sum_up();
  const SearchedTree tree(merged, rows, options.search);
  FlameGraph graph{
      .metric = selection.metric(), .total = merged[0].total, .matched = tree.matched()};
  add_path(graph, tree, options);
  add_widest_callees(graph, tree, options);
  return graph;
}

}  // namespace stackwire
