#include "profile/runtimes/jit/script_frames.h"

#include <boost/locale/encoding_utf.hpp>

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
  spliced.frames.insert(spliced.frames.begin() + static_cast<std::ptrdiff_t>(inner_frames),
                        {.function = &collector});
}

std::optional<std::uint64_t> take_leb128(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string utf8_of(std::u16string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

}  // namespace stackwire::runtimes
