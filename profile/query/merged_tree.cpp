#include "profile/query/merged_tree.h"

#include <utility>

namespace stackwire {

void MergedTree::add(const Profile& profile, std::span<const Cost> self,
                     std::span<const std::uint32_t> row_of, std::size_t side) {
  std::vector<std::uint32_t> node_of(self.size());
  for (std::size_t stack = 1; stack < self.size(); ++stack) {
    const std::uint32_t caller = node_of[index_of(profile.stacks[stack].caller)];
    const std::uint32_t row = row_of[index_of(profile.function_of(StackId(stack)))];
    const auto [entry, added] = node_ids_.try_emplace(std::pair(caller, row), nodes_.size());
    if (added) {
      const std::uint32_t sibling = std::exchange(nodes_[caller].first_callee, entry->second);
      nodes_.push_back({.caller = caller, .row = row, .next_sibling = sibling});
    }
    node_of[stack] = entry->second;
    nodes_[entry->second].self.at(side) += self[stack].amount;
  }
}

void MergedTree::sum_up() {
  for (std::uint32_t id = size() - 1; id > 0; --id) {
    add_amounts(nodes_[id].total, nodes_[id].self);
    add_amounts(nodes_[nodes_[id].caller].total, nodes_[id].total);
  }
}

}  // namespace stackwire
