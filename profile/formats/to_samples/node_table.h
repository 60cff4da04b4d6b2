#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/model/builder.h"

namespace stackwire {

/// A call tree as files give it: numbered nodes that name their parents, in any order.
class NodeTable {
 public:
  /// A node with no frame, such as `(root)`, adds nothing to its parent's stack.
  void add(std::int64_t id, std::optional<FunctionId> frame);
  /// A node that gets no parent is outermost.
  void set_parent(std::int64_t id, std::int64_t parent);

  /// Returns `nullopt` if the node or an ancestor is missing, or is its own ancestor. Call it once
  /// the table is complete.
  std::optional<StackId> stack_of(std::int64_t id, ProfileBuilder& builder) {
    const StackId known = known_stack_of(id);
    return known != StackId::idle ? known : resolve(id, builder);
  }

  /// Returns the cached stack of a node that `stack_of` has resolved, or idle if it is not cached.
  /// In a loop over millions of samples, GCC's copying of the optional costs more than the lookup.
  [[nodiscard]] StackId known_stack_of(std::int64_t id) const {
    const auto index = static_cast<std::size_t>(id);
    return index < resolved_.size() ? resolved_[index] : StackId::idle;
  }

 private:
  enum class State : std::uint8_t { broken, unresolved, resolved };
  struct Node {
    std::optional<std::int64_t> parent;
    std::optional<FunctionId> frame;
    StackId stack = StackId::idle;
    State state = State::broken;
  };

  std::optional<StackId> resolve(std::int64_t id, ProfileBuilder& builder);

  /// Caches stacks by node id. Ids mostly count up from 1, and this array fits in the CPU's cache
  /// where `nodes_` does not.
  std::vector<StackId> resolved_;
  boost::unordered_flat_map<std::int64_t, Node> nodes_;
  std::vector<Node*> path_;
};

}  // namespace stackwire
