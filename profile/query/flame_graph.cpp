#include "profile/query/flame_graph.h"

#include <algorithm>
#include <queue>
#include <span>

#include "profile/base/scanning.h"
#include "profile/query/flame_trees.h"
#include "profile/query/function_matching.h"
#include "profile/query/function_patterns.h"
#include "profile/query/merged_tree.h"

namespace stackwire {
namespace {

using Amounts = FlameGraph::Amounts;

constexpr int kPixelsOfAWideScreen = 2000;

std::int64_t width_of(const Amounts& amounts) { return amounts[0] + amounts[1]; }

/// A bar cannot be drawn with the negative width that a difference of profiles may give it.
std::vector<Cost> drawable_costs(const Selection& selection) {
  std::vector<Cost> self = stack_costs(selection);
  for (Cost& cost : self) cost.amount = std::max<std::int64_t>(cost.amount, 0);
  return self;
}

/// Chooses the bars of one graph.
class BarChooser {
 public:
  BarChooser(const std::vector<Function>& rows, const FlameOptions& options)
      : rows_(rows), options_(options), matching_rows_(rows.size()) {
    if (without_blanks(options.search).empty()) return;
    for (std::size_t row = 0; row < rows.size(); ++row)
      matching_rows_[row] = is_found_by(rows[row], options.search);
  }

  /// False if the tree has no branch with the id of the focus.
  bool fill(FlameGraph& graph, const MergedTree& tree) const {
    std::vector<bool> under_match(tree.size());
    for (std::uint32_t node = 1; node < tree.size(); ++node) {
      under_match[node] = under_match[tree[node].caller] || matching_rows_[tree[node].row];
      if (under_match[node]) add_amounts(graph.matched, tree[node].self);
    }
    return options_.inverted ? add_bars(graph, InvertedTree(tree, under_match))
                             : add_bars(graph, ForwardTree(tree, matching_rows_));
  }

 private:
  void add_bar(FlameGraph& graph, const Branch& branch, std::size_t caller) const {
    const bool is_root = branch.row == kNoKey;
    graph.bars.push_back({branch.id,
                          caller,
                          is_root ? kRootFunction.as<std::string>() : rows_[branch.row],
                          branch.self,
                          branch.total,
                          {},
                          !is_root && matching_rows_[branch.row]});
  }

  bool add_bars(FlameGraph& graph, auto tree) const {
    const std::vector<Branch> path = tree.path_to(options_.focus);
    if (path.empty()) return false;
    for (const Branch& branch :
         std::span(path).last(std::min(path.size(), options_.max_depth + 1))) {
      add_bar(graph, branch, graph.focus);
      graph.focus = graph.bars.size() - 1;
    }
    add_widest_below(graph, tree, path.back());
    return true;
  }

  void add_widest_below(FlameGraph& graph, auto& tree, const Branch& focus) const {
    struct Candidate {
      Branch branch;
      std::size_t caller;
      std::size_t depth;

      bool operator<(const Candidate& other) const {
        return std::pair(width_of(branch.total), branch.id) <
               std::pair(width_of(other.branch.total), other.branch.id);
      }
    };
    std::priority_queue<Candidate> candidates;
    const auto offer_below = [&](const Branch& branch, std::size_t depth) {
      for (const Branch& next : tree.below(branch))
        candidates.push({next, graph.bars.size() - 1, depth});
    };
    const std::int64_t narrowest = width_of(focus.total) / kPixelsOfAWideScreen;
    for (offer_below(focus, 1); !candidates.empty();) {
      const auto [widest, caller, depth] = candidates.top();
      candidates.pop();
      if (width_of(widest.total) > narrowest && depth <= options_.max_depth &&
          graph.bars.size() - graph.focus <= options_.max_bars) {
        add_bar(graph, widest, caller);
        offer_below(widest, depth + 1);
      } else {
        add_amounts(graph.bars[caller].pruned, widest.total);
        graph.bars[caller].pruned_matches |= widest.holds_match;
      }
    }
  }

  const std::vector<Function>& rows_;
  const FlameOptions& options_;
  std::vector<bool> matching_rows_;
};

}  // namespace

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
  merged.sum_up();
  FlameGraph graph{.metric = selection.metric(), .total = merged[0].total};
  if (!BarChooser(rows, options).fill(graph, merged)) return std::nullopt;
  return graph;
}

}  // namespace stackwire
