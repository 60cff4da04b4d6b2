#include "profile/native/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // libiberty's own `basename` conflicts with glibc's.
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "profile/base/scanning.h"

namespace stackwire::native {
namespace {

/// A tool that knows only C++ turns a symbol of Rust's legacy scheme into
/// `_$LT$T$GT$::read::h0123456789abcdef`. This gives the symbol back, or nothing for other names.
std::optional<std::string> legacy_rust_symbol(std::string_view name) {
  constexpr std::size_t kHashDigits = 16;
  const std::size_t hash = name.rfind("::h");
  if (hash == std::string_view::npos || name.size() - hash - 3 != kHashDigits ||
      !parse_number<std::uint64_t>(name.substr(hash + 3), 16) ||
      name.find_first_of(" <{") != std::string_view::npos) {
    return std::nullopt;
  }
  std::string symbol = "_ZN";
  while (!name.empty()) {
    const std::string_view part = take_until(name, ':');
    if (!part.empty()) symbol.append(std::to_string(part.size())).append(part);
  }
  return symbol + 'E';
}

}  // namespace

std::string_view source_name(std::string_view symbol, bool is_go) {
  take_suffix(symbol, ".abi0");
  if (is_go) return symbol;  // In Go, `main.cold` is the function `cold`.
  take_prefix(symbol, "__GI_");
  // The suffixes of GCC and LLVM, each of which may have a number and further suffixes after it.
  constexpr std::array<std::string_view, 9> kSuffixes = {"cold",      "part",     "isra",
                                                         "constprop", "lto_priv", "localalias",
                                                         "llvm",      "__uniq",   "specialized"};
  const auto is_suffix = [&](std::string_view word) {
    return std::ranges::count(kSuffixes, word) > 0;
  };
  const std::size_t dot = symbol.find('.');
  if (dot == std::string_view::npos || dot == 0) return symbol;
  std::string_view rest = symbol.substr(dot + 1);
  if (!is_suffix(take_until(rest, '.'))) return symbol;
  while (!rest.empty()) {
    const std::string_view word = take_until(rest, '.');
    if (!is_suffix(word) && word.find_first_not_of("0123456789") != std::string_view::npos)
      return symbol;
  }
  return symbol.substr(0, dot);
}

std::string without_outer_parameters(std::string_view name) {
  constexpr std::string_view kConst = " const";
  std::string shorter;
  std::vector<std::size_t> opened;
  for (std::size_t i = 0; i < name.size(); ++i) {
    shorter += name[i];
    if (name[i] == '(') opened.push_back(shorter.size() - 1);
    if (name[i] != ')' || opened.empty()) continue;
    const std::string_view before(shorter.data(), opened.back());
    opened.pop_back();
    const std::size_t qualifier = name.substr(i + 1).starts_with(kConst) ? kConst.size() : 0;
    // A parameter list directly follows a name, which tells it from "(anonymous namespace)".
    if (name.substr(i + 1 + qualifier).starts_with("::") && !before.empty() &&
        before.find_first_of(" :<(", before.size() - 1) == std::string_view::npos &&
        !before.ends_with("operator")) {
      shorter.resize(before.size());
      i += qualifier;
    }
  }
  return shorter;
}

std::string demangle(std::string_view symbol) {
  const std::string_view bare = symbol.substr(0, symbol.find('@'));  // As in "NAME@plt".
  const std::optional<std::string> mangled = bare.starts_with("_Z") || bare.starts_with("_R")
                                                 ? std::string(bare)
                                                 : legacy_rust_symbol(bare);
  if (!mangled) return std::string(symbol);
  // `cplus_demangle` would choose between the two itself, but exits when memory runs out.
  std::unique_ptr<char, decltype(&std::free)> name(rust_demangle(mangled->c_str(), DMGL_NO_OPTS),
                                                   std::free);
  if (!name) name.reset(cplus_demangle_v3(mangled->c_str(), DMGL_NO_OPTS));
  if (!name) return std::string(symbol);
  return without_outer_parameters(name.get()).append(symbol.substr(bare.size()));
}

}  // namespace stackwire::native
