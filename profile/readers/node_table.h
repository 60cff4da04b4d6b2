#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/model/builder.h"

namespace stackwire {

/// A call tree as files give it: numbered nodes that name their parents, in any order.
class NodeTable {
 public:
  /// A node with no frame, such as `(root)`, adds nothing to its parent's stack.
  void add(std::int64_t id, std::optional<FrameId> frame);
  /// A node that gets no parent is outermost.
  void set_parent(std::int64_t id, std::int64_t parent);

  /// Nothing if the node or an ancestor is missing, or is its own ancestor. Call it once the table
  /// is complete.
  std::optional<StackId> stack_of(std::int64_t id, ProfileBuilder& builder) {
    // A program mostly stays where it was.
    if (id != last_id_) last_stack_ = resolve(last_id_.emplace(id), builder);
    return last_stack_;
  }

 private:
  enum class State : std::uint8_t { broken, unresolved, resolved };
  struct Node {
    std::optional<std::int64_t> parent;
    std::optional<FrameId> frame;
    StackId stack = StackId::idle;
    State state = State::broken;
  };

  std::optional<StackId> resolve(std::int64_t id, ProfileBuilder& builder);

  std::optional<std::int64_t> last_id_;
  std::optional<StackId> last_stack_;
  boost::unordered_flat_map<std::int64_t, Node> nodes_;
  std::vector<Node*> path_;
};

}  // namespace stackwire
