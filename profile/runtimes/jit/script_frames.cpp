#include "profile/runtimes/jit/script_frames.h"

#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>

#include "profile/base/check.h"
#include "profile/base/url.h"

namespace stackwire::runtimes {

const JitCalls& unread_calls() {
  static const JitCalls calls = {{std::make_shared<const Function>(
      Function{.kind = FunctionKind::label, .name = "(unread script frame)"})}};
  return calls;
}

void append_calls(const JitCalls& calls, native::SplicedStack& spliced) {
  for (const JitCall& call : calls) {
    if (call.function == unread_calls().front().function) spliced.lacks_script_frames = true;
    spliced.frames.push_back({.function = call.function.get(),
                              .line = call.line,
                              .inlined = &call != &calls.back(),
                              .column = call.column});
  }
}

void mark_collection(std::size_t inner_frames, native::SplicedStack& spliced) {
  static const Function collector{.kind = FunctionKind::gc,
                                  .name = std::string(kGarbageCollectorName)};
  STACKWIRE_ASSERT(inner_frames <= spliced.frames.size());
  spliced.frames.insert(spliced.frames.begin() + static_cast<std::ptrdiff_t>(inner_frames),
                        {.function = &collector});
}

std::string url_of_file(const std::string& path) {
  std::string url = file_url(path);
  if (boost::locale::conv::utf_to_utf<char>(url) == url) return url;
  std::string escaped;
  for (const unsigned char byte : url)
    escaped += byte < 128 ? fmt::format("{:c}", byte) : fmt::format("%{:02X}", byte);
  return escaped;
}

std::string utf8_of(std::u16string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

}  // namespace stackwire::runtimes
