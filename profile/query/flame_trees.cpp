#include "profile/query/flame_trees.h"

#include <algorithm>

#include "profile/query/code_ids.h"

namespace stackwire {
namespace {

/// The lowest bits of a branch's id are its depth, up to this. The 41 above them are a hash.
constexpr std::uint64_t kMostDepthInId = 0xFFF;

std::uint64_t id_below(std::uint64_t above, std::uint64_t function) {
  return ((chained_id(above, function) >> 11U) & ~kMostDepthInId) |
         std::min((above & kMostDepthInId) + 1, kMostDepthInId);
}

bool has_cost(const MergedTree::Amounts& amounts) { return amounts != MergedTree::Amounts{}; }

}  // namespace

ForwardTree::ForwardTree(const MergedTree& tree, std::span<const std::uint64_t> row_ids,
                         const std::vector<bool>& matching_rows)
    : tree_(tree), ids_(tree.size()), holds_match_(tree.size()) {
  for (std::uint32_t node = 1; node < tree.size(); ++node)
    ids_[node] = id_below(ids_[tree[node].caller], row_ids[tree[node].row]);
  for (std::uint32_t node = tree.size() - 1; node > 0; --node) {
    if (matching_rows[tree[node].row] && has_cost(tree[node].total)) holds_match_[node] = true;
    if (holds_match_[node]) holds_match_[tree[node].caller] = true;
  }
}

Branch ForwardTree::branch_of(std::uint32_t node) const {
  return {ids_[node],        tree_[node].row,    tree_[node].self,
          tree_[node].total, holds_match_[node], node};
}

std::vector<Branch> ForwardTree::path_to(std::uint64_t id) const {
  const std::uint32_t node = std::ranges::find(ids_, id) - ids_.begin();
  if (node == tree_.size() || (node != 0 && !has_cost(tree_[node].total))) return {};
  std::vector<Branch> path = {branch_of(node)};
  while (path.back().id != 0) path.push_back(branch_of(tree_[path.back().first].caller));
  std::ranges::reverse(path);
  return path;
}

std::vector<Branch> ForwardTree::below(const Branch& branch) const {
  std::vector<Branch> callees;
  for (auto node = tree_[branch.first].first_callee; node != 0; node = tree_[node].next_sibling)
    callees.push_back(branch_of(node));
  return callees;
}

InvertedTree::InvertedTree(const MergedTree& tree, std::span<const std::uint64_t> row_ids,
                           const std::vector<bool>& under_match)
    : tree_(tree), row_ids_(row_ids), under_match_(under_match) {
  for (std::uint32_t node = 1; node < tree.size(); ++node) {
    if (has_cost(tree[node].self)) cursors_.push_back({node, node});
  }
}

std::uint32_t InvertedTree::stack_through(std::uint64_t id) const {
  for (const Cursor& cursor : cursors_) {
    std::uint64_t reached = 0;
    for (std::uint32_t node = cursor.innermost;
         node != 0 && (reached & kMostDepthInId) < (id & kMostDepthInId); node = tree_[node].caller)
      reached = id_below(reached, row_ids_[tree_[node].row]);
    if (reached == id) return cursor.innermost;
  }
  return 0;
}

std::vector<Branch> InvertedTree::path_to(std::uint64_t id) {
  std::vector<Branch> path = {
      {.total = tree_[0].total, .last = static_cast<std::uint32_t>(cursors_.size())}};
  for (std::uint32_t node = stack_through(id); path.back().id != id; node = tree_[node].caller) {
    if (node == 0) return {};
    const std::vector<Branch> callers = below(path.back());
    path.push_back(*std::ranges::find(callers, tree_[node].row, &Branch::row));
  }
  return path;
}

std::vector<Branch> InvertedTree::below(const Branch& branch) {
  const std::span stacks = std::span(cursors_).subspan(branch.first, branch.last - branch.first);
  const auto row_of = [this](const Cursor& cursor) { return tree_[cursor.next].row; };
  // The stacks that have ended have the root's row, which sorts last.
  if (!std::ranges::is_sorted(stacks, {}, row_of)) std::ranges::stable_sort(stacks, {}, row_of);

  std::vector<Branch> callers;
  for (std::uint32_t i = branch.first; i < branch.last && cursors_[i].next != 0; ++i) {
    Cursor& cursor = cursors_[i];
    if (callers.empty() || callers.back().row != row_of(cursor)) {
      callers.push_back(
          {.id = id_below(branch.id, row_ids_[row_of(cursor)]), .row = row_of(cursor), .first = i});
    }
    Branch& caller = callers.back();
    caller.last = i + 1;
    add_amounts(caller.total, tree_[cursor.innermost].self);
    if (branch.id == 0) caller.self = caller.total;
    caller.holds_match |= under_match_[cursor.next];
    cursor.next = tree_[cursor.next].caller;
  }
  return callers;
}

}  // namespace stackwire
