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
  /// Returns the stack's node, or 0 if it takes `node_for` to make or find it.
  [[nodiscard]] NodeId known_node_for(StackId stack) const {
    const NodeId node = node_of_stack_[index_of(stacks_(stack))];
    return (node & kHiddenBit) == 0 ? node : 0;
  }

  /// The ids run from 1 to this number, and parents come first.
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(entries_.size()); }
  [[nodiscard]] Node operator[](NodeId id) const;
  /// The number of frames from the root to the node, or `kMaxDepth` if there are more.
  [[nodiscard]] std::uint32_t depth_of(NodeId id) const { return entries_[id - 1].depth; }
  /// Returns a copy of all nodes, in the order of their ids.
  [[nodiscard]] std::vector<Node> nodes() const;

 private:
  static constexpr NodeId kHiddenBit = NodeId{1} << 31;

  /// The stored form of a node. A large profile has millions, so the frame is looked up on demand.
  struct Entry {
    NodeId parent = 0;
    /// The node's `StackId`, or for a synthetic node its index in `synthetic_`.
    std::uint32_t source = 0;
    std::uint16_t depth = 0;
    bool is_synthetic = false;
  };
  /// A node that is not the innermost frame of a stack.
  struct Synthetic {
    std::string_view call_frame;
    NodeId stands_for = 0;
  };
  struct Hidden {
    /// The ancestor under which the node's stack is folded.
    NodeId fold = 0;
    /// The node that is drawn in its place, or 0 until a sample needs one.
    NodeId drawn = 0;
  };

  [[nodiscard]] NodeId parent_of(NodeId id) const { return entries_[id - 1].parent; }
  [[nodiscard]] NodeId stands_for(NodeId id) const;
  NodeId add_synthetic(NodeId parent, std::string_view call_frame, NodeId replaced = 0);
  void forget_stacks();
  NodeId add_drawn(StackId stack);
  /// Returns the stack's own node, which may be hidden. Adds it and its callers if they are new.
  NodeId add_path(StackId stack);

  const Profile& profile_;
  CallFrames& frames_;
  FunctionStacks stacks_;
  std::vector<Entry> entries_;
  std::vector<Synthetic> synthetic_;
  /// The node under which outermost frames are added.
  NodeId branch_ = kRoot;
  /// Indexed by the representative stack from `FunctionStacks`. An entry is 0 until the stack has a
  /// node in the current branch, and has `kHiddenBit` if that node is hidden.
  std::vector<NodeId> node_of_stack_;
  /// The stacks that `add_path` has yet to add. It is a member so that its memory is reused.
  std::vector<StackId> path_;
  boost::unordered_flat_map<NodeId, Hidden> hidden_;
  boost::unordered_flat_map<NodeId, NodeId> ellipses_;
  boost::unordered_flat_map<std::pair<NodeId, const char*>, NodeId> leaves_;
};

}  // namespace stackwire
