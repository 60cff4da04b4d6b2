#include "profile/native/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that conflicts with glibc's.
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>
#include <vector>

namespace stackwire::native {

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
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return std::string(symbol);
  const std::string mangled(symbol.substr(0, symbol.find('@')));  // As in "NAME@plt".
  const std::unique_ptr<char, decltype(&std::free)> name(cplus_demangle(mangled.c_str(), DMGL_AUTO),
                                                         std::free);
  return (name ? without_outer_parameters(name.get()) : mangled) +
         std::string(symbol.substr(mangled.size()));
}

}  // namespace stackwire::native
