#include "profile/native/symbols/symbol_table.h"

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <tuple>

#include "profile/base/scanning.h"

namespace stackwire::native {
namespace {

/// Chooses among aliases, of which the lowest rank wins. The name that programs call is exported,
/// and is the plainest of those that are: `open`, and not `__GI___libc_open`, `__open` or `open64`.
/// Of local names the longest says most, and is also the one that perf shows.
auto rank_of(const Symbol& symbol) {
  const bool is_local = symbol.binding == Symbol::Binding::local;
  return std::tuple(symbol.size == 0, is_local, symbol.name.starts_with("__GI_"),
                    symbol.name.find_first_not_of('_'), symbol.binding,
                    is_local ? -std::ssize(symbol.name) : std::ssize(symbol.name));
}

}  // namespace

SymbolTable::SymbolTable(const std::vector<Symbol>& symbols) {
  std::vector<std::pair<std::uint64_t, const Symbol*>> order;
  order.reserve(symbols.size());
  for (const Symbol& symbol : symbols) order.emplace_back(symbol.start, &symbol);
  if (!std::ranges::is_sorted(order)) {
    boost::sort::spreadsort::integer_sort(
        order.begin(), order.end(),
        [](const auto& entry, unsigned shift) { return entry.first >> shift; }, std::less<>());
  }
  symbols_.reserve(symbols.size());
  for (const auto& [start, symbol] : order) {
    Symbol* last = symbols_.empty() ? nullptr : &symbols_.back();
    const bool is_label = last != nullptr && symbol->size == 0 && start - last->start < last->size;
    if (last != nullptr && last->start == start) {
      if (rank_of(*symbol) < rank_of(*last)) *last = *symbol;
    } else if (!is_label) {
      symbols_.push_back(*symbol);
    }
  }
}

const Symbol* SymbolTable::find(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  if (after == symbols_.begin()) return nullptr;
  const Symbol& symbol = *std::prev(after);
  return symbol.size == 0 || address - symbol.start < symbol.size ? &symbol : nullptr;
}

std::vector<Symbol> parse_kallsyms(std::string_view text) {
  std::vector<Symbol> symbols;
  while (!text.empty()) {
    // "ADDRESS TYPE NAME", and for a module a tab and its name.
    std::string_view line = take_until(text, '\n');
    Symbol symbol{parse_number<std::uint64_t>(take_until(line, ' '), 16).value_or(0)};
    const std::string_view type = take_until(line, ' ');
    if (symbol.start == 0 || line.empty() || type.find_first_of("tTwW") != 0) continue;
    symbol.binding = type == "T"   ? Symbol::Binding::global
                     : type == "t" ? Symbol::Binding::local
                                   : Symbol::Binding::weak;
    take_suffix(line, "\r");
    symbol.name = take_until(line, '\t');
    symbols.push_back(symbol);
  }
  return symbols;
}

}  // namespace stackwire::native
