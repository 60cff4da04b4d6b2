#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/writers/call_frames.h"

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
    NodeId stands_for = 0;  ///< The hidden node that this one is drawn in place of.
  };

  CallTree(const Profile& profile, CallFrames& frames);

  /// From now on, stacks hang under a new node with this name.
  void start_branch(std::string_view name);
  NodeId node_for(StackId stack);
  /// Parents come first, and a node's id is its index plus 1.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct Place {
    NodeId node = kRoot;
    std::uint32_t depth = 0;
    NodeId fold = 0;      ///< The ancestor under which a stack that is too deep is folded.
    NodeId stand_in = 0;  ///< What is drawn for a hidden node, once a sample has needed it.
  };

  NodeId add(Node node);
  Place& place_of(StackId stack);
  NodeId add_stand_in(StackId stack, const Place& place);

  const Profile& profile_;
  CallFrames& frames_;
  std::vector<Node> nodes_;
  Place base_;
  boost::unordered_flat_map<StackId, Place> places_;
  boost::unordered_flat_map<NodeId, NodeId> ellipses_;
};

}  // namespace stackwire
