#include "profile/writers/call_tree.h"

namespace stackwire {

CallTree::CallTree(const Profile& profile, CallFrames& frames)
    : profile_(profile), frames_(frames) {
  add({.call_frame = frames_.heading("(root)")});
  add({.parent = kRoot, .call_frame = frames_.heading("(idle)")});
}

void CallTree::start_branch(std::string_view name) {
  base_ = {.node = add({.parent = kRoot, .call_frame = frames_.heading(name)}), .depth = 1};
  places_ = {};
}

CallTree::NodeId CallTree::node_for(StackId stack) {
  if (stack == StackId::idle) return kIdle;
  Place& place = place_of(stack);
  if (place.depth < kMaxDepth) return place.node;
  if (place.stand_in == 0) place.stand_in = add_stand_in(stack, place);
  return place.stand_in;
}

CallTree::NodeId CallTree::add(Node node) {
  node.id = static_cast<NodeId>(nodes_.size() + 1);
  nodes_.push_back(node);
  return node.id;
}

CallTree::Place& CallTree::place_of(StackId stack) {
  if (const auto known = places_.find(stack); known != places_.end()) return known->second;

  std::vector<StackId> missing;
  StackId step = stack;
  for (; step != StackId::idle && !places_.contains(step); step = profile_[step].caller) {
    missing.push_back(step);
  }
  Place place = step == StackId::idle ? base_ : places_[step];
  for (; !missing.empty(); missing.pop_back()) {
    const std::uint32_t depth = place.depth + 1;
    const NodeId node = add({.parent = place.node,
                             .call_frame = frames_.json(profile_[missing.back()].frame, depth == 1),
                             .hidden = depth >= kMaxDepth});
    place = {.node = node, .depth = depth, .fold = depth == kMaxDepth - 2 ? node : place.fold};
    places_.emplace(missing.back(), place);
  }
  return places_[stack];
}

CallTree::NodeId CallTree::add_stand_in(StackId stack, const Place& place) {
  NodeId& ellipsis = ellipses_[place.fold];
  if (ellipsis == 0) {
    ellipsis = add({.parent = place.fold, .call_frame = frames_.heading("(more frames)")});
  }
  return add({.parent = ellipsis,
              .call_frame = frames_.json(profile_[stack].frame, false),
              .stands_for = place.node});
}

}  // namespace stackwire
