#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/query/totals.h"

namespace stackwire {

/// The stacks of one or more profiles as one call tree, merged by function across threads, lines
/// and addresses. Node 0 is the root, and a caller's id is below its callees'.
class MergedTree {
 public:
  /// A cost on each of two sides that are compared. A single profile has only the first.
  using Amounts = std::array<std::int64_t, 2>;

  struct Node {
    std::uint32_t caller = 0;
    /// The function's row. The root has `kNoKey`.
    std::uint32_t row = kNoKey;
    /// `first_callee` and `next_sibling` are 0 if there is no such node.
    std::uint32_t first_callee = 0;
    std::uint32_t next_sibling = 0;
    Amounts self{};
    /// Set by `sum_up`.
    Amounts total{};
  };

  /// Adds the result of `stack_costs` to one side. `row_of` gives each function's row.
  void add(const Profile& profile, std::span<const Cost> self,
           std::span<const std::uint32_t> row_of, std::size_t side);
  void sum_up();

  [[nodiscard]] std::uint32_t size() const { return nodes_.size(); }
  const Node& operator[](std::uint32_t id) const { return nodes_[id]; }

 private:
  std::vector<Node> nodes_ = std::vector<Node>(1);
  boost::unordered_flat_map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> node_ids_;
};

inline void add_amounts(MergedTree::Amounts& sum, const MergedTree::Amounts& part) {
  sum = {sum[0] + part[0], sum[1] + part[1]};
}

/// What the root of a call tree is shown as.
inline constexpr FunctionView kRootFunction{.kind = FunctionKind::label, .name = "all"};

}  // namespace stackwire
