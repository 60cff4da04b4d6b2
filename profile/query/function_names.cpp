#include "profile/query/function_names.h"

#include <fmt/core.h>

#include "profile/base/text.h"

namespace stackwire {

std::string place_text(const Function& function) {
  const std::string_view path = function.url.empty() ? function.library : function.url;
  std::string text(file_name(path).empty() ? path : file_name(path));
  // A WebAssembly module is all one line.
  if (!path.empty() && function.line >= 0 && function.kind != FunctionKind::wasm) {
    text += fmt::format(":{}", std::int64_t{function.line} + 1);
  }
  return text;
}

}  // namespace stackwire
