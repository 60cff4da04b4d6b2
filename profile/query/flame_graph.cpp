#include "profile/query/flame_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <span>
#include <tuple>

#include "profile/base/scanning.h"
#include "profile/query/code_ids.h"
#include "profile/query/flame_trees.h"
#include "profile/query/function_matching.h"
#include "profile/query/function_patterns.h"
#include "profile/query/merged_tree.h"

namespace stackwire {
namespace {

using Amounts = FlameGraph::Amounts;

constexpr int kPixelsOfAWideScreen = 2000;
constexpr std::size_t kNarrowCallsAtATime = 24;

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
    std::ranges::transform(rows, std::back_inserter(row_ids_), function_id);
    if (without_blanks(options.search).empty()) return;
    for (std::size_t row = 0; row < rows.size(); ++row)
      matching_rows_[row] = is_found_by(rows[row], options.search);
  }

  /// Adds the bars to `graph`. Returns false if the focus has no cost.
  bool fill(FlameGraph& graph, const MergedTree& tree) const {
    std::vector<bool> under_match(tree.size());
    for (std::uint32_t node = 1; node < tree.size(); ++node) {
      under_match[node] = under_match[tree[node].caller] || matching_rows_[tree[node].row];
      if (under_match[node]) add_amounts(graph.matched, tree[node].self);
    }
    return options_.inverted ? add_bars(graph, InvertedTree(tree, row_ids_, under_match))
                             : add_bars(graph, ForwardTree(tree, row_ids_, matching_rows_));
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
    std::vector<Branch> callees = tree.below(path.back());
    if (options_.first_callee > 0 && !focus_on_narrow_calls(graph, callees)) return false;
    add_widest_below(graph, tree, callees);
    return true;
  }

  /// Calls of one width are in the order of their names, which does not depend on the recording.
  [[nodiscard]] bool is_wider(const Branch& a, const Branch& b) const {
    if (width_of(a.total) != width_of(b.total)) return width_of(a.total) > width_of(b.total);
    return std::tie(rows_[a.row].name, row_ids_[a.row]) <
           std::tie(rows_[b.row].name, row_ids_[b.row]);
  }

  /// Keeps only the callees that `first_callee` asks for. Returns false if there are none.
  bool focus_on_narrow_calls(FlameGraph& graph, std::vector<Branch>& callees) const {
    std::erase_if(callees, [](const Branch& callee) { return width_of(callee.total) == 0; });
    const std::size_t all = callees.size();
    const std::size_t first = options_.first_callee;
    if (first > all) return false;
    const std::size_t last = std::min(first + kNarrowCallsAtATime - 1, all);
    std::ranges::sort(callees, [this](const Branch& a, const Branch& b) { return is_wider(a, b); });
    callees.resize(last);
    callees.erase(callees.begin(), callees.begin() + static_cast<std::ptrdiff_t>(first - 1));
    FlameGraph::Bar sum{
        .id = options_.focus,
        .caller = graph.focus,
        .function = {.kind = FunctionKind::label,
                     .name = fmt::format("(calls {} to {} of {})", first, last, all)}};
    for (const Branch& callee : callees) add_amounts(sum.total, callee.total);
    graph.focus = graph.bars.size();
    graph.bars.push_back(std::move(sum));
    graph.next_callee = last < all ? last + 1 : 0;
    return true;
  }

  void add_widest_below(FlameGraph& graph, auto& tree, const std::vector<Branch>& callees) const {
    struct Candidate {
      Branch branch;
      std::size_t caller;
      std::size_t depth;
    };
    const auto is_narrower = [this](const Candidate& a, const Candidate& b) {
      return is_wider(b.branch, a.branch) || (b.caller < a.caller && !is_wider(a.branch, b.branch));
    };
    std::priority_queue<Candidate, std::vector<Candidate>, decltype(is_narrower)> candidates(
        is_narrower);
    const auto offer = [&](const std::vector<Branch>& branches, std::size_t depth) {
      for (const Branch& next : branches) {
        if (width_of(next.total) > 0) candidates.push({next, graph.bars.size() - 1, depth});
      }
    };
    const std::int64_t narrowest = width_of(graph.bars.back().total) / kPixelsOfAWideScreen;
    for (offer(callees, 1); !candidates.empty();) {
      const auto [widest, caller, depth] = candidates.top();
      candidates.pop();
      if (width_of(widest.total) > narrowest && depth <= options_.max_depth &&
          graph.bars.size() - graph.focus <= options_.max_bars) {
        add_bar(graph, widest, caller);
        offer(tree.below(widest), depth + 1);
      } else {
        add_amounts(graph.bars[caller].pruned, widest.total);
        graph.bars[caller].pruned_matches |= widest.holds_match;
      }
    }
  }

  const std::vector<Function>& rows_;
  const FlameOptions& options_;
  std::vector<std::uint64_t> row_ids_;
  std::vector<bool> matching_rows_;
};

}  // namespace

std::optional<FlameGraph> make_flame_graph(const Selection& selection, const Selection* before,
                                           const FlameOptions& options) {
  const MatchedFunctions functions = functions_in_view(selection, before);
  MergedTree merged;
  merged.add(selection.profile(), drawable_costs(selection), functions.row_of[kAfter][0], 0);
  if (before != nullptr)
    merged.add(before->profile(), drawable_costs(*before), functions.row_of[kBefore][0], 1);
  merged.sum_up();
  FlameGraph graph{.metric = selection.metric(),
                   .metric_before = before != nullptr ? before->metric().name : "",
                   .total = merged[0].total};
  if (!BarChooser(functions.rows, options).fill(graph, merged)) return std::nullopt;
  return graph;
}

}  // namespace stackwire
