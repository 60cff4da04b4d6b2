#include "profile/analysis/wording.h"

#include <fmt/core.h>

#include "profile/model/text.h"
#include "profile/writers/json_text.h"

namespace stackwire {

std::string milliseconds_text(Duration time) {
  return fmt::format("{:.1f} ms", std::chrono::duration<double, std::milli>(time).count());
}

std::string function_text(const Frame& frame) {
  std::string text(frame.name.empty() ? kAnonymousName : frame.name);
  const std::string_view path = frame.url.empty() ? frame.library : frame.url;
  const std::string_view file = file_name(path);
  if (!path.empty()) text += fmt::format("  {}", file.empty() ? path : file);
  // A WebAssembly module is all one line.
  if (!path.empty() && frame.line >= 0 && frame.kind != FrameKind::wasm) {
    text += fmt::format(":{}", std::int64_t{frame.line} + 1);
  }
  return printable(text);
}

std::string frame_json_fields(const Frame& frame) {
  return fmt::format(R"("name":{},"kind":"{}","url":{},"line":{},"library":{})",
                     json_string(frame.name), to_string(frame.kind), json_string(frame.url),
                     std::int64_t{frame.line} + 1, json_string(frame.library));
}

}  // namespace stackwire
