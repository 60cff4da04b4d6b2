#include "profile/formats/cpuprofile/v8_nodes.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace {

/// A node that is being parsed.
struct OpenV8Node {
  std::size_t index = 0;
  simdjson::ondemand::object_iterator field, last_field;
  simdjson::ondemand::array_iterator child, last_child;
  bool in_children = false;
};

void read_node_field(V8TreeNode& node, std::string_view key, json::Value value) {
  if (key == "id") node.id = json::integer(value);
  if (key == "selfSize") node.self_size = whole_amount(json::number(value).value_or(0));
  if (key == "callFrame") {
    json::for_each_field(value, [&](std::string_view field, json::Value part) {
      node.call.read_field(field, part);
    });
  }
  node.call.read_field(key, value);
  node.ticks.read_field(key, value);
}

}  // namespace

// The JSON nests as deep as the stacks, so this uses an explicit stack instead of recursion.
std::vector<V8TreeNode> flatten_v8_tree(json::Value head) {
  std::vector<V8TreeNode> nodes;
  std::vector<OpenV8Node> open;
  const auto enter = [&](json::Value node) {
    if (!json::is_object(node)) return false;
    nodes.push_back({.parent = open.empty() ? std::nullopt : std::optional(open.back().index)});
    simdjson::ondemand::object object = node.get_object();
    open.push_back({nodes.size() - 1, object.begin().value(), object.end().value()});
    return true;
  };
  for (enter(head); !open.empty();) {
    OpenV8Node& top = open.back();
    if (top.in_children) {
      top.in_children = top.child != top.last_child;
      if (!top.in_children) {
        ++top.field;
      } else if (!enter((*top.child).value())) {
        ++top.child;
      }
    } else if (top.field != top.last_field) {
      simdjson::ondemand::field field = *top.field;
      const std::string_view key = json::detail::key_of(field);
      if (key == "children" && json::is_array(field.value())) {
        simdjson::ondemand::array children = field.value().get_array();
        top.child = children.begin().value();
        top.last_child = children.end().value();
        top.in_children = true;
        continue;
      }
      read_node_field(nodes[top.index], key, field.value());
      ++top.field;
    } else {
      open.pop_back();
      if (!open.empty()) ++open.back().child;
    }
  }
  return nodes;
}

void read_v8_tree(json::Value head, NodeTable& table, V8TicksByNode& ticks,
                  ProfileBuilder& builder) {
  std::vector<V8TreeNode> nodes = flatten_v8_tree(head);
  // Some writers count lines from 0 and some from 1. The root's line is always one below the first.
  const bool one_based = !nodes.empty() && nodes.front().call.frame.line == 0;
  std::int64_t spare_id = 0;
  for (V8TreeNode& node : nodes) {
    if (!node.id) node.id = --spare_id;
    if (FunctionView& frame = node.call.frame; one_based) {
      frame.line = zero_based(frame.line);
      frame.column = zero_based(frame.column);
    }
    table.add(*node.id, node.call.intern(builder));
    if (node.parent) table.set_parent(*node.id, *nodes[*node.parent].id);
    if (node.ticks.hits > 0) ticks[*node.id] = std::move(node.ticks);
  }
}

}  // namespace stackwire
