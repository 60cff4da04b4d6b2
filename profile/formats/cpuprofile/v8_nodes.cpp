#include "profile/formats/cpuprofile/v8_nodes.h"

#include "profile/formats/hermes/hermes.h"
#include "profile/formats/input/parsing.h"

namespace stackwire {
namespace {

FunctionKind v8_kind(const FunctionView& frame, std::string_view code_type) {
  if (code_type == "wasm" || frame.url.starts_with("wasm://")) return FunctionKind::wasm;
  if (!frame.url.empty() || frame.script_id > 0) return FunctionKind::script;
  if (frame.name == kGarbageCollectorName) return FunctionKind::gc;
  if (frame.name == "(program)" || frame.name == kTruncatedFunction.name)
    return FunctionKind::label;
  return FunctionKind::native;
}

/// Hermes answers `Profiler.stop` in V8's shape, with its own names and 1-based positions.
std::optional<FunctionId> intern_hermes_call_frame(FunctionView frame, ProfileBuilder& builder) {
  if (frame.name == kHermesRoot) return std::nullopt;
  if (frame.url.starts_with('[')) return builder.function(hermes_builtin(frame.name));
  if (frame.url == "unknown") frame.url = {};
  frame.line = zero_based(frame.line);
  frame.column = zero_based(frame.column);
  return builder.function(frame);
}

std::uint32_t v8_count(json::Value value) {
  return static_cast<std::uint32_t>(std::max(json::int32_or(value, 0), 0));
}

}  // namespace

void V8CallFrame::read_field(std::string_view key, json::Value value) {
  if (key == "functionName") frame.name = json::text(value).value_or("");
  if (key == "url") frame.url = json::text(value).value_or("");
  if (key == "scriptId") frame.script_id = json::int32_or(value, 0);
  if (key == "lineNumber") frame.line = json::int32_or(value, kUnknownPosition);
  if (key == "columnNumber") frame.column = json::int32_or(value, kUnknownPosition);
  if (key == "codeType") code_type = json::text(value).value_or("");
  if (key == "kind") kind = parse_function_kind(json::text(value).value_or(""));
  if (key == "library") frame.library = json::text(value).value_or("");
  if (key == "systemName") frame.system_name = json::text(value).value_or("");
  if (key != "original") return;
  json::for_each_field(value, [&](std::string_view changed, json::Value original) {
    if (changed == "functionName") original_name = json::text(original);
    if (changed == "url") original_url = json::text(original);
    if (changed == "scriptId") original_script_id = json::int32_or(original, 0);
  });
}

std::optional<FunctionId> V8CallFrame::intern(ProfileBuilder& builder) const {
  if (!kind && frame.url.empty() && (frame.name == "(root)" || frame.name == "(idle)")) {
    return std::nullopt;
  }
  FunctionView real = frame;
  real.name = original_name.value_or(frame.name);
  real.url = original_url.value_or(frame.url);
  real.script_id = original_script_id.value_or(frame.script_id);
  real.kind = kind.value_or(v8_kind(real, code_type));
  return builder.function(real);
}

void V8Ticks::read_field(std::string_view key, json::Value value) {
  if (key == "hitCount") hits = v8_count(value);
  if (key != "positionTicks") return;
  json::for_each_item(value, [&](json::Value entry) {
    Line& line = lines.emplace_back();
    json::for_each_field(entry, [&](std::string_view field, json::Value count) {
      if (field == "line") line.number = v8_count(count);
      if (field == "ticks") line.ticks = v8_count(count);
    });
  });
}

void read_v8_nodes(json::Value nodes, NodeTable& table, ProfileBuilder& builder,
                   V8TicksByNode* ticks) {
  std::optional<bool> from_hermes;
  std::vector<std::int64_t> children;
  json::for_each_item(nodes, [&](json::Value node) {
    std::optional<std::int64_t> id;
    std::optional<std::int64_t> parent;
    std::optional<std::int64_t> stands_for;
    std::optional<FunctionId> frame;
    V8Ticks own_ticks;
    bool has_call_frame = false;
    children.clear();
    json::for_each_field(node, [&](std::string_view key, json::Value value) {
      if (key == "id") id = json::integer(value);
      if (key == "parent") parent = json::integer(value);
      if (key == "standsFor") stands_for = json::integer(value);
      if (key == "callFrame" && json::is_object(value)) {
        has_call_frame = true;
        V8CallFrame call;
        json::for_each_field(
            value, [&](std::string_view field, json::Value part) { call.read_field(field, part); });
        if (!from_hermes) from_hermes = !call.kind && call.frame.name == kHermesRoot;
        frame = *from_hermes ? intern_hermes_call_frame(call.frame, builder) : call.intern(builder);
      }
      if (ticks != nullptr) own_ticks.read_field(key, value);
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
    if (own_ticks.hits > 0 || !own_ticks.lines.empty()) (*ticks)[*id] = std::move(own_ticks);
    table.add(*id, stands_for ? std::nullopt : frame);
    if (const auto above = stands_for ? stands_for : parent) table.set_parent(*id, *above);
  });
}

}  // namespace stackwire
