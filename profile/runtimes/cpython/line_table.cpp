#include "profile/runtimes/cpython/line_table.h"

#include <algorithm>
#include <cstddef>

namespace stackwire::runtimes::cpython {
namespace {

std::int64_t unsigned_at(std::string_view table, std::size_t index) {
  return static_cast<std::uint8_t>(table[index]);
}
std::int64_t signed_at(std::string_view table, std::size_t index) {
  return static_cast<std::int8_t>(table[index]);
}

/// Decodes 3.9's `co_lnotab`: pairs of a step in the code and a step in lines. See
/// Objects/lnotab_notes.txt.
std::int64_t line_in_steps(std::string_view table, std::int64_t line, std::int64_t offset) {
  for (std::size_t i = 0; i + 1 < table.size(); i += 2) {
    offset -= unsigned_at(table, i);
    if (offset < 0) break;
    line += signed_at(table, i + 1);
  }
  return line;
}

/// Decodes 3.10's `co_linetable`: pairs of a length and a step in lines, where -128 is code with no
/// line.
std::int64_t line_in_ranges(std::string_view table, std::int64_t line, std::int64_t offset) {
  for (std::size_t i = 0; i + 1 < table.size(); i += 2) {
    const bool has_line = signed_at(table, i + 1) != INT8_MIN;
    if (has_line) line += signed_at(table, i + 1);
    offset -= unsigned_at(table, i);
    if (offset < 0) return has_line ? line : 0;
  }
  return 0;
}

/// Decodes a number with six bits in each byte, lowest first. The number's lowest bit is its sign.
std::int64_t signed_varint(std::string_view bytes) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 6); ++i) {
    value |= (unsigned_at(bytes, i) & 63) << (6 * i);
    if ((unsigned_at(bytes, i) & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Decodes the location table of 3.11 and later, as in InternalDocs/code_objects.md. Only an
/// entry's first byte has its top bit set.
std::int64_t line_in_locations(std::string_view table, std::int64_t line, std::int64_t offset) {
  constexpr std::int64_t kOneLine = 10;
  constexpr std::int64_t kNoColumns = 13;
  constexpr std::int64_t kNoLocation = 15;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const std::int64_t first = unsigned_at(table, i);
    if ((first & 128) == 0) continue;
    const std::int64_t form = (first >> 3) & 15;
    if (form >= kOneLine && form < kNoColumns) line += form - kOneLine;
    if (form >= kNoColumns && form < kNoLocation) line += signed_varint(table.substr(i + 1));
    offset -= 2 * ((first & 7) + 1);
    if (offset < 0) return form == kNoLocation ? 0 : line;
  }
  return 0;
}

}  // namespace

std::uint32_t line_at(int minor, std::string_view table, std::int64_t first_line,
                      std::int64_t offset) {
  const auto decode = minor == 9 ? line_in_steps : minor == 10 ? line_in_ranges : line_in_locations;
  // A frame that has not begun is before its first instruction.
  const std::int64_t line = offset < 0 ? first_line : decode(table, first_line, offset);
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(line, 0, INT32_MAX));
}

}  // namespace stackwire::runtimes::cpython
