#include "profile/formats/cpuprofile/call_tree.h"

namespace stackwire {

CallTree::CallTree(const Profile& profile, CallFrames& frames)
    : profile_(profile),
      frames_(frames),
      stacks_(profile),
      places_(profile.stacks.size()),
      drawn_(profile.stacks.size()) {
  add({.call_frame = frames_.heading("(root)")});
  drawn_[index_of(StackId::idle)] = add({.parent = kRoot, .call_frame = frames_.heading("(idle)")});
}

void CallTree::forget_stacks() {
  for (const StackId stack : placed_) {
    places_[index_of(stack)] = {};
    drawn_[index_of(stack)] = 0;
  }
  placed_.clear();
}

void CallTree::start_branch(std::string_view name) {
  base_ = {.node = add({.parent = kRoot, .call_frame = frames_.heading(name)}), .depth = 1};
  forget_stacks();
}

void CallTree::clear() {
  nodes_.resize(kIdle);
  base_ = {};
  ellipses_ = {};
  leaves_ = {};
  forget_stacks();
}

CallTree::NodeId CallTree::leaf_under(NodeId parent, std::string_view name) {
  // A node that replaces another gets no children: it is at the depth limit, or is not a function.
  if (const Node& above = nodes_[parent - 1]; above.stands_for != 0) parent = above.parent;
  const std::string_view frame = frames_.annotation(name, parent == kRoot);
  NodeId& leaf = leaves_[{parent, frame.data()}];
  if (leaf == 0) leaf = add({.parent = parent, .call_frame = frame});
  return leaf;
}

CallTree::NodeId CallTree::moved_between(NodeId node, NodeId before, NodeId after) {
  // A parent's id is below its children's, so the higher of the two is never their ancestor.
  while (before != after || nodes_[before - 1].stands_for != 0) {
    NodeId& deeper = before > after ? before : after;
    deeper = nodes_[deeper - 1].parent;
  }
  if (before == kRoot || before == kIdle || before == node) return node;
  const std::string_view frame = nodes_[node - 1].call_frame;
  NodeId& moved = leaves_[{before, frame.data()}];
  if (moved == 0) moved = add({.parent = before, .call_frame = frame, .stands_for = node});
  return moved;
}

CallTree::NodeId CallTree::add_drawn(StackId stack) {
  const Place& place = place_of(stack);
  return drawn_[index_of(stack)] = place.depth < kMaxDepth ? place.node : add_folded(stack, place);
}

CallTree::NodeId CallTree::add(Node node) {
  node.id = static_cast<NodeId>(nodes_.size() + 1);
  nodes_.push_back(node);
  return node.id;
}

const CallTree::Place& CallTree::place_of(StackId stack) {
  const std::size_t known = placed_.size();
  StackId step = stack;
  for (; step != StackId::idle && places_[index_of(step)].depth == 0;
       step = stacks_.caller_of(step)) {
    placed_.push_back(step);
  }
  Place place = step == StackId::idle ? base_ : places_[index_of(step)];
  for (std::size_t i = placed_.size(); i-- > known;) {
    const std::uint32_t depth = place.depth + 1;
    const NodeId node =
        add({.parent = place.node,
             .call_frame = frames_.json(profile_.function_of(placed_[i]), depth == 1),
             .hidden = depth >= kMaxDepth});
    place = {.node = node, .depth = depth, .fold = depth == kMaxDepth - 2 ? node : place.fold};
    places_[index_of(placed_[i])] = place;
  }
  return places_[index_of(stack)];
}

CallTree::NodeId CallTree::add_folded(StackId stack, const Place& place) {
  NodeId& ellipsis = ellipses_[place.fold];
  if (ellipsis == 0) {
    ellipsis = add({.parent = place.fold, .call_frame = frames_.heading("(more frames)")});
  }
  return add({.parent = ellipsis,
              .call_frame = frames_.json(profile_.function_of(stack), false),
              .stands_for = place.node});
}

}  // namespace stackwire
