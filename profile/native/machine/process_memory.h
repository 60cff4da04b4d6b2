#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace stackwire::native {

/// The memory of a sampled process, or a saved image of it. Its content is untrusted input: it may
/// be torn, cyclic or wrong. Several threads may read at once.
class ProcessMemory {
 public:
  struct Part {
    std::uint64_t address = 0;
    std::span<char> into;
  };

  virtual ~ProcessMemory() = default;

  /// Fills the parts in their order, with one system call where that is possible. Stops at the
  /// first byte that is not mapped, and returns the number of bytes read.
  [[nodiscard]] virtual std::size_t read(std::span<const Part> parts) const = 0;

  /// Returns false unless the whole range is mapped.
  [[nodiscard]] bool fill(std::uint64_t address, std::span<char> into) const {
    const Part part{address, into};
    return read({&part, 1}) == into.size();
  }
  template <class T>
  [[nodiscard]] std::optional<T> value(std::uint64_t address) const {
    T found{};
    if (!fill(address, {reinterpret_cast<char*>(&found), sizeof found})) return std::nullopt;
    return found;
  }
  /// The caller must bound a `size` that it has read from the process.
  [[nodiscard]] std::optional<std::string> bytes(std::uint64_t address, std::size_t size) const {
    std::string found(size, '\0');
    if (!fill(address, found)) return std::nullopt;
    return found;
  }
};

}  // namespace stackwire::native
