#include "profile/runtimes/v8/positions.h"

#include <algorithm>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::runtimes {

V8PositionTable::V8PositionTable(std::string_view encoded, const V8Layout& layout) {
  // The step to the next offset has one flag below it, and from V8 14 on two.
  const int flag_bits = layout.version < 1400 ? 1 : 2;
  Entry entry{.code_offset = -1};
  while (!encoded.empty()) {
    const std::optional<std::uint64_t> step = native::take_leb128(encoded);
    const std::optional<std::uint64_t> zigzag = native::take_leb128(encoded);
    if (!step || !zigzag) break;
    entry.code_offset += static_cast<std::uint32_t>(*step) >> flag_bits;
    entry.position.bits += (*zigzag >> 1) ^ (0 - (*zigzag & 1));
    entries_.push_back(entry);
  }
}

V8Position V8PositionTable::at(std::int64_t code_offset) const {
  const auto after = std::ranges::upper_bound(entries_, code_offset, {}, &Entry::code_offset);
  return after == entries_.begin() ? V8Position{} : std::prev(after)->position;
}

std::optional<std::int64_t> baseline_bytecode_offset(std::string_view lengths,
                                                     std::string_view bytecode,
                                                     const V8Layout& layout,
                                                     std::uint64_t code_offset) {
  const std::size_t opcodes = layout.bytecode_sizes.size() / 3;
  std::uint64_t end = native::take_leb128(lengths).value_or(0);
  if (code_offset < end) return -1;
  for (std::size_t at = 0; at < bytecode.size();) {
    const std::optional<std::uint64_t> length = native::take_leb128(lengths);
    if (!length) break;
    end += *length;
    if (code_offset < end) return at;
    // Opcodes 0 and 1 are the prefixes Wide and ExtraWide, which widen the operands of the next.
    const auto first = static_cast<std::uint8_t>(bytecode[at]);
    const std::size_t scale = first < 2 ? first + 1 : 0;
    if (scale != 0 && ++at == bytecode.size()) break;
    const auto opcode = static_cast<std::uint8_t>(bytecode[at]);
    if (opcode >= opcodes) break;
    at += static_cast<std::uint8_t>(layout.bytecode_sizes[scale * opcodes + opcode]);
  }
  return std::nullopt;
}

std::vector<std::int32_t> script_line_starts(std::u16string_view source) {
  std::vector<std::int32_t> starts;
  std::int32_t next = 0;
  char16_t previous = 0;
  for (const char16_t character : source) {
    ++next;
    if (character == u'\n' && previous == u'\r') {
      starts.back() = next;
    } else if (character == u'\n' || character == u'\r' || (character | 1) == 0x2029) {
      starts.push_back(next);
    }
    previous = character;
  }
  return starts;
}

}  // namespace stackwire::runtimes
