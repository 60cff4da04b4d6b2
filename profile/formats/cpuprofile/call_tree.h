#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/model/function_stacks.h"

namespace stackwire {

/// The numbered nodes of one CDP profile, made as samples first need them.
///
/// The Performance panel fails on very deep stacks. One that is too deep is drawn as its outer
/// frames, `(more frames)` and its innermost frame; the frames left out become hidden nodes.
class CallTree {
 public:
  using NodeId = std::uint32_t;
  static constexpr NodeId kRoot = 1;
  static constexpr NodeId kIdle = 2;
  static constexpr std::uint32_t kMaxDepth = 1000;

  struct Node {
    NodeId id = 0;
    NodeId parent = 0;  ///< 0 for the root.
    std::string_view call_frame;
    bool hidden = false;
    NodeId stands_for = 0;  ///< The node that this one is drawn in place of.
  };

  CallTree(const Profile& profile, CallFrames& frames);

  /// Puts all later stacks under a new node with this name.
  void start_branch(std::string_view name);
  /// Removes all nodes except the root and idle. The cost is proportional to the number of nodes,
  /// not to the size of the profile.
  void clear();
  NodeId node_for(StackId stack) {
    const NodeId drawn = known_node_for(stack);
    return drawn != 0 ? drawn : add_drawn(stacks_(stack));
  }
  /// Returns the child of `parent` for a frame that is not a function, such as `(preempted)`.
  NodeId leaf_under(NodeId parent, std::string_view name);
  /// Returns a copy of the outermost node `node` under the callers that `before` and `after` share.
  /// The reader restores it to `node`.
  NodeId moved_between(NodeId node, NodeId before, NodeId after);
  /// Returns 0 if `node_for` has not been called for this stack.
  [[nodiscard]] NodeId known_node_for(StackId stack) const {
    return drawn_[index_of(stacks_(stack))];
  }
  /// Parents come first, and a node's id is its index plus 1.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct Place {
    NodeId node = kRoot;
    std::uint32_t depth = 0;
    NodeId fold = 0;  ///< The ancestor under which a stack that is too deep is folded.
  };

  NodeId add(Node node);
  void forget_stacks();
  NodeId add_drawn(StackId stack);
  const Place& place_of(StackId stack);
  NodeId add_folded(StackId stack, const Place& place);

  const Profile& profile_;
  CallFrames& frames_;
  FunctionStacks stacks_;
  std::vector<Node> nodes_;
  Place base_;
  /// `places_` and `drawn_` are indexed by the representative stack from `FunctionStacks`. The
  /// depth and the node are 0 until a sample needs the stack.
  std::vector<Place> places_;
  std::vector<NodeId> drawn_;
  std::vector<StackId> placed_;
  boost::unordered_flat_map<NodeId, NodeId> ellipses_;
  boost::unordered_flat_map<std::pair<NodeId, const char*>, NodeId> leaves_;
};

}  // namespace stackwire
