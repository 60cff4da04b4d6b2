#include "profile/native/symbols/java_names.h"

#include <re2/re2.h>

#include <algorithm>

namespace stackwire::native {

std::string java_class_name(std::string internal_name) {
  // JDK 11 writes Cart$$Lambda$7/2065951873, and JDK 21 Cart$$Lambda+0x00007f8177090218/543846639.
  // The name of an array class ends in a semicolon.
  static const RE2 address_and_hash(R"((?:[+./]0x[0-9a-f]{8,}(?:[./]\d+)?|[./]\d{4,})(;?)$)");
  static const RE2 serial_number(R"((\$\$Lambda)\$\d+)");
  RE2::Replace(&internal_name, address_and_hash, R"(\1)");
  RE2::Replace(&internal_name, serial_number, R"(\1)");
  std::ranges::replace(internal_name, '/', '.');
  return internal_name;
}

}  // namespace stackwire::native
