#pragma once

// The two directions in which a flame graph walks a call tree. The two classes have the same
// interface.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "profile/query/merged_tree.h"

namespace stackwire {

/// A node of a call tree that may be drawn as a bar.
struct Branch {
  std::uint64_t id = 0;
  /// The function's row, or `kNoKey` for the root.
  std::uint32_t row = kNoKey;
  MergedTree::Amounts self{}, total{};
  /// Whether it, or anything that would be drawn below it, matches the search.
  bool holds_match = false;
  /// `InvertedTree` notes here which stacks pass through it, and `ForwardTree` its node.
  std::uint32_t first = 0, last = 0;
};

/// The top-down view of a call tree, from the outermost functions to their callees.
class ForwardTree {
 public:
  /// `row_ids` has the id of each function, and `matching_rows` says which the search has found.
  ForwardTree(const MergedTree& tree, std::span<const std::uint64_t> row_ids,
              const std::vector<bool>& matching_rows);

  /// From the root to the branch with this id. Empty if no such branch has a cost.
  [[nodiscard]] std::vector<Branch> path_to(std::uint64_t id) const;
  [[nodiscard]] std::vector<Branch> below(const Branch& branch) const;

 private:
  [[nodiscard]] Branch branch_of(std::uint32_t node) const;

  const MergedTree& tree_;
  /// The id of each node, and whether its subtree has a search match.
  std::vector<std::uint64_t> ids_;
  std::vector<bool> holds_match_;
};

/// The bottom-up view of a call tree, from the innermost functions to their callers. The complete
/// tree would have a node for every frame of every stack, so branches are computed on demand.
class InvertedTree {
 public:
  /// `under_match` says which nodes have a function that the search has found in their stack.
  InvertedTree(const MergedTree& tree, std::span<const std::uint64_t> row_ids,
               const std::vector<bool>& under_match);

  std::vector<Branch> path_to(std::uint64_t id);
  /// Returns the callers of a branch. It may be called only once for each branch.
  std::vector<Branch> below(const Branch& branch);

 private:
  /// A stack that has a cost of its own, and the frame of it that comes next.
  struct Cursor {
    std::uint32_t innermost = 0;
    std::uint32_t next = 0;
  };

  /// The innermost node of a stack that passes through the branch with this id, or else 0.
  [[nodiscard]] std::uint32_t stack_through(std::uint64_t id) const;

  const MergedTree& tree_;
  std::span<const std::uint64_t> row_ids_;
  const std::vector<bool>& under_match_;
  std::vector<Cursor> cursors_;
};

}  // namespace stackwire
