#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/native/elf/elf_file.h"
#include "profile/native/symbols/debug_info.h"
#include "profile/native/unwind/unwinder.h"

namespace stackwire::native {

/// The table by which Go's runtime names and unwinds its own stacks, `.gopclntab`. No `strip` can
/// remove it. The layouts are those of Go 1.18 and later, in src/runtime/symtab.go.
class GoTable {
 public:
  /// Returns null unless `elf` is a 64-bit Go program with such a table. `elf` must outlive the
  /// result.
  static std::unique_ptr<GoTable> open(const ElfFile& elf);

  /// Returns the function that holds `address`, and then those inlined into it there.
  [[nodiscard]] std::vector<SourceFunction> functions_at(LinkAddress address,
                                                         bool with_inlines) const;
  /// If this returns nothing, the file's other unwind tables apply. They are only the second
  /// choice, because they do not know where Go switches stacks.
  [[nodiscard]] std::optional<UnwindInfo> unwind_info(LinkAddress address) const;

 private:
  /// The runtime's `_func`.
  struct GoFunction {
    /// The function's offset from the start of the code.
    std::uint32_t entry = 0;
    std::uint32_t name = 0;
    /// Where the tables start that give each instruction's frame size, file and line.
    std::uint32_t frame_sizes = 0, files = 0, lines = 0;
    std::uint32_t unit = 0;
    /// 0 before Go 1.20.
    std::int32_t first_line = 0;
    std::uint8_t flags = 0;
    std::string_view more_tables, more_data;
  };

  [[nodiscard]] std::optional<GoFunction> function_at(std::uint64_t offset) const;
  [[nodiscard]] std::optional<std::int32_t> value_at(std::uint32_t table,
                                                     const GoFunction& function,
                                                     std::uint64_t offset) const;
  [[nodiscard]] SourceFunction described(const GoFunction& function, std::uint64_t offset,
                                         std::uint32_t name, std::int32_t first_line) const;

  const ElfFile* elf_ = nullptr;
  bool has_first_lines_ = false;
  std::uint8_t instruction_bytes_ = 1;
  std::uint64_t function_count_ = 0;
  std::uint64_t code_start_ = 0;
  /// Where the trees of inlined calls lie, or 0 if that is unknown.
  std::uint64_t function_data_ = 0;
  std::string_view names_, files_of_units_, file_names_, values_, functions_;
};

}  // namespace stackwire::native
