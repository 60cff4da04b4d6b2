#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/runtimes/v8/layout.h"

namespace stackwire::runtimes {

/// A place in a script, packed as in V8's src/codegen/source-position.h.
struct V8Position {
  std::uint64_t bits = 0;

  /// Returns the number of characters from the script's start, or -1.
  [[nodiscard]] std::int32_t offset() const {
    return (bits & 1) != 0 ? -1 : static_cast<std::int32_t>(bits >> 1 & 0x3FFF'FFFF) - 1;
  }
  /// Returns the index of the inlined call that this position is in, or -1.
  [[nodiscard]] std::int32_t inlining() const {
    return static_cast<std::int32_t>(bits >> 31 & 0xFFFF) - 1;
  }
};

/// The place in the source for each offset in a function's bytecode or optimised code. The
/// encoding is that of src/codegen/source-position-table.cc.
class V8PositionTable {
 public:
  V8PositionTable() = default;
  V8PositionTable(std::string_view encoded, const V8Layout& layout);

  /// The position is unknown for an offset before the first entry.
  [[nodiscard]] V8Position at(std::int64_t code_offset) const;

 private:
  struct Entry {
    std::int64_t code_offset = 0;
    V8Position position;
  };
  std::vector<Entry> entries_;
};

/// Returns the offset of the bytecode that baseline code runs at `code_offset`, which is -1 in its
/// prologue. `lengths` has the length of the prologue and then of each bytecode's machine code, as
/// in src/baseline/bytecode-offset-iterator.cc.
std::optional<std::int64_t> baseline_bytecode_offset(std::string_view lengths,
                                                     std::string_view bytecode,
                                                     const V8Layout& layout,
                                                     std::uint64_t code_offset);

/// Returns the offsets at which the lines of a script start, but for the first. ECMAScript ends a
/// line with LF, CR, CRLF, U+2028 or U+2029.
std::vector<std::int32_t> script_line_starts(std::u16string_view source);

}  // namespace stackwire::runtimes
