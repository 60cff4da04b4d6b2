#include "profile/native/symbols/java_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "profile/base/scanning.h"

namespace stackwire::native {

std::string java_class_name(std::string_view internal_name) {
  constexpr std::string_view kLetters = "BCDFIJSZ";
  constexpr std::array kPrimitives = {"byte", "char", "double", "float",
                                      "int",  "long", "short",  "boolean"};
  std::string brackets;
  while (take_prefix(internal_name, "[")) brackets += "[]";
  // Outside an array, a single letter is the name of a class.
  if (const std::size_t index = kLetters.find(internal_name);
      !brackets.empty() && internal_name.size() == 1 && index != std::string_view::npos)
    return kPrimitives[index] + brackets;
  if (take_suffix(internal_name, ";")) take_prefix(internal_name, "L");

  // JDK 11 writes Cart$$Lambda$7/2065951873, and JDK 21 Cart$$Lambda+0x00007f8177090218/543846639.
  static const RE2 address_and_hash(R"((?:[+./]0x[0-9a-f]{8,}(?:[./]\d+)?|[./]\d{4,})$)");
  static const RE2 serial_number(R"((\$\$Lambda)\$\d+)");
  std::string name(internal_name);
  RE2::Replace(&name, address_and_hash, "");
  RE2::Replace(&name, serial_number, R"(\1)");
  std::ranges::replace(name, '/', '.');
  return name + brackets;
}

}  // namespace stackwire::native
