#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace stackwire::native {

struct Symbol {
  enum class Binding : std::uint8_t { global, local, weak };

  std::uint64_t start = 0;
  /// A size of 0 means that the symbol reaches to the next one.
  std::uint64_t size = 0;
  /// The name points into the file that the symbol was read from.
  std::string_view name;
  Binding binding = Binding::global;
};

/// Symbols sorted by address. Of several at one address, it keeps the best-known name.
class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(const std::vector<Symbol>& symbols);

  /// Returns null if no symbol covers the address.
  [[nodiscard]] const Symbol* find(std::uint64_t address) const;
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }

 private:
  std::vector<Symbol> symbols_;
};

/// The functions in the text of /proc/kallsyms. The result is empty if the text shows their
/// addresses as zeros, as it does under `kernel.kptr_restrict`.
std::vector<Symbol> parse_kallsyms(std::string_view text);

}  // namespace stackwire::native
