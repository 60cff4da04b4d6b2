#include "profile/query/wording.h"

#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/base/text.h"

namespace stackwire {

std::string milliseconds_text(Duration time) {
  return fmt::format("{:.1f} ms", std::chrono::duration<double, std::milli>(time).count());
}

std::string function_text(const Function& function) {
  std::string text(function.name.empty() ? kAnonymousName : function.name);
  const std::string_view path = function.url.empty() ? function.library : function.url;
  const std::string_view file = file_name(path);
  if (!path.empty()) text += fmt::format("  {}", file.empty() ? path : file);
  // A WebAssembly module is all one line.
  if (!path.empty() && function.line >= 0 && function.kind != FunctionKind::wasm) {
    text += fmt::format(":{}", std::int64_t{function.line} + 1);
  }
  return printable(text);
}

std::string function_json_fields(const Function& function) {
  return fmt::format(R"("name":{},"kind":"{}","url":{},"line":{},"library":{})",
                     json_string(function.name), to_string(function.kind),
                     json_string(function.url), std::int64_t{function.line} + 1,
                     json_string(function.library));
}

}  // namespace stackwire
