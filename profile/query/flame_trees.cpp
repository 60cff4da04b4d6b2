#include "profile/query/flame_trees.h"

#include <algorithm>

namespace stackwire {
namespace {

/// The id of an inverted branch holds a stack that passes through it, and how many of that stack's
/// frames lead there. It stays below 2^53, so that JavaScript reads it exactly.
constexpr std::uint64_t kMostInvertedDepth = std::uint64_t{1} << 20;

bool has_cost(const MergedTree::Amounts& amounts) { return amounts != MergedTree::Amounts{}; }

}  // namespace

ForwardTree::ForwardTree(const MergedTree& tree, const std::vector<bool>& matching_rows)
    : tree_(tree), holds_match_(tree.size()) {
  for (std::uint32_t node = tree.size() - 1; node > 0; --node) {
    if (matching_rows[tree[node].row] && has_cost(tree[node].total)) holds_match_[node] = true;
    if (holds_match_[node]) holds_match_[tree[node].caller] = true;
  }
}

Branch ForwardTree::branch_of(std::uint32_t node) const {
  return {node, tree_[node].row, tree_[node].self, tree_[node].total, holds_match_[node]};
}

std::vector<Branch> ForwardTree::path_to(std::uint64_t id) const {
  if (id >= tree_.size()) return {};
  std::vector<Branch> path = {branch_of(id)};
  while (path.back().id != 0) path.push_back(branch_of(tree_[path.back().id].caller));
  std::ranges::reverse(path);
  return path;
}

std::vector<Branch> ForwardTree::below(const Branch& branch) const {
  std::vector<Branch> callees;
  for (auto node = tree_[branch.id].first_callee; node != 0; node = tree_[node].next_sibling)
    callees.push_back(branch_of(node));
  return callees;
}

InvertedTree::InvertedTree(const MergedTree& tree, const std::vector<bool>& under_match)
    : tree_(tree), under_match_(under_match) {
  for (std::uint32_t node = 1; node < tree.size(); ++node) {
    if (has_cost(tree[node].self)) cursors_.push_back({node, node});
  }
}

std::vector<Branch> InvertedTree::path_to(std::uint64_t id) {
  if (id / kMostInvertedDepth >= tree_.size()) return {};
  std::vector<Branch> path = {
      {.total = tree_[0].total, .last = static_cast<std::uint32_t>(cursors_.size())}};
  auto node = static_cast<std::uint32_t>(id / kMostInvertedDepth);
  for (std::uint64_t depth = 1; depth <= id % kMostInvertedDepth; ++depth) {
    if (node == 0) return {};
    const std::vector<Branch> callers = below(path.back());
    const auto found = std::ranges::find(callers, tree_[node].row, &Branch::row);
    Branch& next =
        path.emplace_back(found == callers.end() ? Branch{.row = tree_[node].row} : *found);
    next.id = id - id % kMostInvertedDepth + depth;
    node = tree_[node].caller;
  }
  return path;
}

std::vector<Branch> InvertedTree::below(const Branch& branch) {
  const std::span stacks = std::span(cursors_).subspan(branch.first, branch.last - branch.first);
  const auto row_of = [this](const Cursor& cursor) { return tree_[cursor.next].row; };
  // The stacks that have ended have the root's row, which sorts last.
  if (!std::ranges::is_sorted(stacks, {}, row_of)) std::ranges::stable_sort(stacks, {}, row_of);

  const std::uint64_t depth = branch.id % kMostInvertedDepth + 1;
  std::vector<Branch> callers;
  for (std::uint32_t i = branch.first; i < branch.last && cursors_[i].next != 0; ++i) {
    Cursor& cursor = cursors_[i];
    if (callers.empty() || callers.back().row != row_of(cursor)) {
      callers.push_back(
          {.id = cursor.innermost * kMostInvertedDepth + depth, .row = row_of(cursor), .first = i});
    }
    Branch& caller = callers.back();
    caller.last = i + 1;
    add_amounts(caller.total, tree_[cursor.innermost].self);
    if (depth == 1) caller.self = caller.total;
    caller.holds_match |= under_match_[cursor.next];
    cursor.next = tree_[cursor.next].caller;
  }
  return callers;
}

}  // namespace stackwire
