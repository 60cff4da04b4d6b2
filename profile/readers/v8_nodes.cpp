#include "profile/readers/v8_nodes.h"

namespace stackwire {
namespace {

FrameKind v8_kind(const FrameView& frame, std::string_view code_type) {
  if (code_type == "wasm" || frame.url.starts_with("wasm://")) return FrameKind::wasm;
  if (!frame.url.empty() || frame.script_id > 0) return FrameKind::script;
  if (frame.name == kGarbageCollectorName) return FrameKind::gc;
  if (frame.name == "(program)" || frame.name == kTruncatedFrame.name) return FrameKind::label;
  return FrameKind::native;
}

}  // namespace

std::optional<FrameId> read_call_frame(json::Value call_frame, ProfileBuilder& builder) {
  FrameView frame;
  std::optional<FrameKind> kind;
  std::string_view code_type;
  std::optional<std::string_view> original_name;
  std::optional<std::string_view> original_url;
  std::optional<std::int32_t> original_script_id;
  json::for_each_field(call_frame, [&](std::string_view key, json::Value value) {
    if (key == "functionName") frame.name = json::text(value).value_or("");
    if (key == "url") frame.url = json::text(value).value_or("");
    if (key == "scriptId") frame.script_id = json::int32_or(value, 0);
    if (key == "lineNumber") frame.line = json::int32_or(value, kUnknownPosition);
    if (key == "columnNumber") frame.column = json::int32_or(value, kUnknownPosition);
    if (key == "codeType") code_type = json::text(value).value_or("");
    if (key == "kind") kind = parse_frame_kind(json::text(value).value_or(""));
    if (key == "library") frame.library = json::text(value).value_or("");
    if (key != "original") return;
    json::for_each_field(value, [&](std::string_view changed, json::Value original) {
      if (changed == "functionName") original_name = json::text(original);
      if (changed == "url") original_url = json::text(original);
      if (changed == "scriptId") original_script_id = json::int32_or(original, 0);
    });
  });
  if (!kind && frame.url.empty() && (frame.name == "(root)" || frame.name == "(idle)")) {
    return std::nullopt;
  }
  frame.name = original_name.value_or(frame.name);
  frame.url = original_url.value_or(frame.url);
  frame.script_id = original_script_id.value_or(frame.script_id);
  frame.kind = kind.value_or(v8_kind(frame, code_type));
  return builder.frame(frame);
}

void read_v8_nodes(json::Value nodes, NodeTable& table, ProfileBuilder& builder) {
  std::vector<std::int64_t> children;
  json::for_each_item(nodes, [&](json::Value node) {
    std::optional<std::int64_t> id;
    std::optional<std::int64_t> parent;
    std::optional<std::int64_t> stands_for;
    std::optional<FrameId> frame;
    bool has_call_frame = false;
    children.clear();
    json::for_each_field(node, [&](std::string_view key, json::Value value) {
      if (key == "id") id = json::integer(value);
      if (key == "parent") parent = json::integer(value);
      if (key == "standsFor") stands_for = json::integer(value);
      if (key == "callFrame" && json::is_object(value)) {
        has_call_frame = true;
        frame = read_call_frame(value, builder);
      }
      if (key != "children") return;
      json::for_each_item(value, [&](json::Value child) {
        if (const auto child_id = json::integer(child)) children.push_back(*child_id);
      });
    });
    if (!id) {
      builder.lose(loss::kBadRecord);
      return;
    }
    for (const std::int64_t child : children) table.set_parent(child, *id);
    if (!has_call_frame) {
      builder.lose(loss::kBadRecord);
      return;
    }
    table.add(*id, stands_for ? std::nullopt : frame);
    if (const auto above = stands_for ? stands_for : parent) table.set_parent(*id, *above);
  });
}

}  // namespace stackwire
