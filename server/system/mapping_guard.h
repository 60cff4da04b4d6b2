#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stackwire {

/// Installs the SIGBUS handler that `MappingGuard` needs. Signal handlers belong to the program,
/// so the library never calls this, and copies the files that the command line would map.
void enable_mapping_guards();

/// Keeps the process alive if a mapped file is shortened. Reading past the new end raises SIGBUS
/// (see mmap(2)), and the handler then puts zeros in place of the whole range.
class MappingGuard {
 public:
  /// `range` must start on a page. Returns nothing if guards are not enabled or are all in use, and
  /// the caller must then copy the file instead of mapping it.
  static std::optional<MappingGuard> watch(std::string_view range);

  MappingGuard(MappingGuard&& other) noexcept;
  MappingGuard& operator=(MappingGuard&& other) noexcept;
  ~MappingGuard();

  /// Whether the range has been replaced by zeros.
  [[nodiscard]] bool has_faulted() const;

 private:
  explicit MappingGuard(std::size_t slot) : slot_(slot) {}

  std::optional<std::size_t> slot_;
};

}  // namespace stackwire
