#include "profile/formats/cpuprofile/call_tree.h"

#include <algorithm>
#include <span>

namespace stackwire {

CallTree::CallTree(const Profile& profile, CallFrames& frames)
    : profile_(profile), frames_(frames), stacks_(profile), node_of_stack_(profile.stacks.size()) {
  // Growing would copy millions of entries, and reserved pages take no memory until they are used.
  constexpr std::size_t kRoomForSyntheticNodes = 1024;
  entries_.reserve(profile.stacks.size() + kRoomForSyntheticNodes);
  add_synthetic(0, frames_.heading("(root)"));
  node_of_stack_[index_of(StackId::idle)] = add_synthetic(kRoot, frames_.heading("(idle)"));
}

CallTree::Node CallTree::operator[](NodeId id) const {
  const auto [parent, source, depth, is_synthetic] = entries_[id - 1];
  if (is_synthetic)
    return {id, parent, synthetic_[source].call_frame, false, synthetic_[source].stands_for};
  return {id, parent, frames_.json(profile_.function_of(StackId(source)), depth == 1),
          depth == kMaxDepth};
}

std::vector<CallTree::Node> CallTree::nodes() const {
  std::vector<Node> all;
  all.reserve(size());
  for (NodeId id = kRoot; id <= size(); ++id) all.push_back((*this)[id]);
  return all;
}

CallTree::NodeId CallTree::stands_for(NodeId id) const {
  const Entry& entry = entries_[id - 1];
  return entry.is_synthetic ? synthetic_[entry.source].stands_for : 0;
}

void CallTree::forget_stacks() {
  for (const Entry& entry : std::span(entries_).subspan(branch_)) {
    if (!entry.is_synthetic) node_of_stack_[entry.source] = 0;
  }
}

void CallTree::start_branch(std::string_view name) {
  forget_stacks();
  branch_ = add_synthetic(kRoot, frames_.heading(name));
}

void CallTree::clear() {
  forget_stacks();
  entries_.resize(kIdle);
  synthetic_.resize(kIdle);
  branch_ = kRoot;
  hidden_ = {};
  ellipses_ = {};
  leaves_ = {};
}

CallTree::NodeId CallTree::leaf_under(NodeId parent, std::string_view name) {
  // A node that replaces another gets no children: it is at the depth limit, or is not a function.
  if (stands_for(parent) != 0) parent = parent_of(parent);
  const std::string_view frame = frames_.annotation(name, parent == kRoot);
  NodeId& leaf = leaves_[{parent, frame.data()}];
  if (leaf == 0) leaf = add_synthetic(parent, frame);
  return leaf;
}

CallTree::NodeId CallTree::moved_between(NodeId node, NodeId before, NodeId after) {
  // A parent's id is below its children's, so the higher of the two is never their ancestor.
  while (before != after || stands_for(before) != 0) {
    NodeId& deeper = before > after ? before : after;
    deeper = parent_of(deeper);
  }
  if (before == kRoot || before == kIdle || before == node) return node;
  const std::string_view frame = (*this)[node].call_frame;
  NodeId& moved = leaves_[{before, frame.data()}];
  if (moved == 0) moved = add_synthetic(before, frame, node);
  return moved;
}

CallTree::NodeId CallTree::add_synthetic(NodeId parent, std::string_view call_frame,
                                         NodeId replaced) {
  const std::uint32_t depth = parent == 0 ? 0 : std::min(depth_of(parent) + 1, kMaxDepth);
  entries_.push_back({parent, static_cast<std::uint32_t>(synthetic_.size()),
                      static_cast<std::uint16_t>(depth), true});
  synthetic_.push_back({call_frame, replaced});
  return size();
}

CallTree::NodeId CallTree::add_path(StackId stack) {
  for (; stack != StackId::idle && node_of_stack_[index_of(stack)] == 0;
       stack = stacks_.caller_of(stack)) {
    path_.push_back(stack);
  }
  NodeId node = stack == StackId::idle ? branch_ : node_of_stack_[index_of(stack)] & ~kHiddenBit;
  for (std::uint32_t depth = depth_of(node); !path_.empty(); path_.pop_back()) {
    depth = std::min(depth + 1, kMaxDepth);
    const NodeId parent = node;
    Entry& entry = entries_.emplace_back();
    entry.parent = parent;
    entry.source = static_cast<std::uint32_t>(path_.back());
    entry.depth = static_cast<std::uint16_t>(depth);
    node = size();
    node_of_stack_[index_of(path_.back())] = depth < kMaxDepth ? node : node | kHiddenBit;
    if (depth < kMaxDepth) continue;
    const NodeId fold = depth_of(parent) < kMaxDepth ? parent_of(parent) : hidden_.at(parent).fold;
    hidden_[node] = {fold};
  }
  return node;
}

CallTree::NodeId CallTree::add_drawn(StackId stack) {
  const NodeId node = add_path(stack);
  if (depth_of(node) < kMaxDepth) return node;
  auto& [fold, drawn] = hidden_.at(node);
  if (drawn != 0) return drawn;
  NodeId& ellipsis = ellipses_[fold];
  if (ellipsis == 0) ellipsis = add_synthetic(fold, frames_.heading("(more frames)"));
  return drawn = add_synthetic(ellipsis, frames_.json(profile_.function_of(stack), false), node);
}

}  // namespace stackwire
