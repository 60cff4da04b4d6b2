#include "profile/formats/jfr/stacks.h"

#include <algorithm>
#include <vector>

#include "profile/native/symbols/java_names.h"

namespace stackwire::jfr {
namespace {

Function describe_method(const Value& method) {
  constexpr std::int64_t kNativeModifier = 0x100;
  if (!method) return {.name = "[unknown]"};
  const std::string holder = method["type"]["name"].text();
  const std::string name = method["name"].text();
  // async-profiler writes machine code as a method of its library, with a descriptor that no Java
  // method can have. See its src/lookup.cpp.
  const std::string descriptor = method["descriptor"].text();
  if (descriptor == "()L;") return {.kind = FunctionKind::native, .name = name, .library = holder};
  if (descriptor == "(Lk;)L;")
    return {.kind = FunctionKind::kernel, .name = name, .library = "[kernel]"};
  // JFR has no file names, so a class is taken to lie in the file of its outermost class.
  return {.kind = (method["modifiers"].number() & kNativeModifier) != 0 ? FunctionKind::native
                                                                        : FunctionKind::script,
          .name = native::java_class_name(holder) + '.' + name,
          .url = holder.empty() ? "" : holder.substr(0, holder.find('$')) + ".java"};
}

/// async-profiler never sets a trace's flag `truncated`, but ends it with a frame for the reason.
bool marks_missing_callers(const Function& outermost) {
  return outermost.kind == FunctionKind::native && outermost.library.empty() &&
         (outermost.name == "truncated" || outermost.name.starts_with("break_") ||
          outermost.name.starts_with("unknown") || outermost.name.starts_with("not_walkable"));
}

}  // namespace

std::string class_name(const Value& type) { return native::java_class_name(type["name"].text()); }

FunctionId StackTraces::function_of(const Value& method) {
  if (const auto known = methods_.find(method.identity()); known != methods_.end())
    return known->second;
  const FunctionId function = builder_.function(view(describe_method(method)));
  return methods_[method.identity()] = function;
}

StackId StackTraces::stack_of(const Value& trace) {
  if (const auto known = stacks_.find(trace.identity()); known != stacks_.end())
    return known->second;
  std::vector<Location> innermost_first;
  trace.for_each("frames", [&](const Value& frame) {
    innermost_first.push_back(
        {function_of(frame["method"]),
         static_cast<std::uint32_t>(std::max<std::int64_t>(frame["lineNumber"].number(), 0))});
  });
  const bool is_marked = !innermost_first.empty() &&
                         marks_missing_callers(builder_.draft()[innermost_first.back().function]);
  if (is_marked) innermost_first.pop_back();
  if (innermost_first.empty()) innermost_first.push_back({builder_.function(kNoStackFunction)});
  StackId stack = builder_.stack({}, is_marked || trace["truncated"].number() != 0);
  for (; !innermost_first.empty(); innermost_first.pop_back())
    stack = builder_.stack(stack, builder_.location(innermost_first.back()));
  return stacks_[trace.identity()] = stack;
}

}  // namespace stackwire::jfr
