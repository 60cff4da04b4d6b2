#pragma once

#include "profile/formats/input/json.h"
#include "profile/formats/to_samples/node_table.h"

namespace stackwire {

/// A CDP `CallFrame`, V8's or stackwire's, read a field at a time.
struct V8CallFrame {
  void read_field(std::string_view key, json::Value value);
  /// Returns `nullopt` for `(root)` and `(idle)`.
  [[nodiscard]] std::optional<FunctionId> intern(ProfileBuilder& builder) const;

  FunctionView frame;
  std::optional<FunctionKind> kind;
  std::string_view code_type;
  std::optional<std::string_view> original_name;
  std::optional<std::string_view> original_url;
  std::optional<std::int32_t> original_script_id;
};

/// A node's self samples, in total and for each of its lines.
struct V8Ticks {
  struct Line {
    std::uint32_t number = 0;
    std::uint32_t ticks = 0;
  };

  void read_field(std::string_view key, json::Value value);

  std::uint64_t hits = 0;
  std::vector<Line> lines;
};
using V8TicksByNode = boost::unordered_flat_map<std::int64_t, V8Ticks>;

/// Reads an array of CDP `ProfileNode`s, linked by `parent` or by `children`.
void read_v8_nodes(json::Value nodes, NodeTable& table, ProfileBuilder& builder,
                   V8TicksByNode* ticks = nullptr);

/// A node of a format with nested children: an old cpuprofile or a heap profile.
struct V8TreeNode {
  /// The index of the parent in the list.
  std::optional<std::size_t> parent;
  std::optional<std::int64_t> id;
  V8CallFrame call;
  V8Ticks ticks;
  /// In a heap profile: V8's estimate of the live bytes that were allocated here.
  std::int64_t self_size = 0;
};

/// Returns `head` and all its descendants, parents first.
std::vector<V8TreeNode> flatten_v8_tree(json::Value head);

/// Reads the `head` of an old cpuprofile, in which each node holds its children.
void read_v8_tree(json::Value head, NodeTable& table, V8TicksByNode& ticks,
                  ProfileBuilder& builder);

}  // namespace stackwire
