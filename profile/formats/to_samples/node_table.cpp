#include "profile/formats/to_samples/node_table.h"

namespace stackwire {

void NodeTable::add(std::int64_t id, std::optional<FunctionId> frame) {
  Node& node = nodes_[id];
  node.frame = frame;
  node.state = State::unresolved;
}

void NodeTable::set_parent(std::int64_t id, std::int64_t parent) { nodes_[id].parent = parent; }

[[gnu::noinline]] std::optional<StackId> NodeTable::resolve(std::int64_t id,
                                                            ProfileBuilder& builder) {
  StackId stack = StackId::idle;
  path_.clear();
  for (std::optional<std::int64_t> step = id; step;) {
    const auto found = nodes_.find(*step);
    if (found == nodes_.end() || found->second.state == State::broken) return std::nullopt;
    Node& node = found->second;
    if (node.state == State::resolved) {
      stack = node.stack;
      break;
    }
    node.state = State::broken;  // It stays so until the root is reached, which detects cycles.
    path_.push_back(&node);
    step = node.parent;
  }
  for (; !path_.empty(); path_.pop_back()) {
    Node& node = *path_.back();
    if (node.frame) stack = builder.stack(stack, *node.frame);
    node.stack = stack;
    node.state = State::resolved;
  }
  resolved_.resize(2 * nodes_.size());
  if (static_cast<std::size_t>(id) < resolved_.size()) resolved_[id] = stack;
  return stack;
}

}  // namespace stackwire
