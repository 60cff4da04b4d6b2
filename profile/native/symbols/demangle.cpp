#include "profile/native/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that conflicts with glibc's.
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace stackwire::native {

std::string demangle(std::string_view symbol) {
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return std::string(symbol);
  const std::string mangled(symbol.substr(0, symbol.find('@')));  // As in "NAME@plt".
  const std::unique_ptr<char, decltype(&std::free)> name(cplus_demangle(mangled.c_str(), DMGL_AUTO),
                                                         std::free);
  return (name ? name.get() : mangled) + std::string(symbol.substr(mangled.size()));
}

}  // namespace stackwire::native
