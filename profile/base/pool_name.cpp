#include "profile/base/pool_name.h"

#include <cctype>

namespace stackwire {

std::string pool_name(std::string_view name) {
  std::string result;
  bool follows_digit = false;
  for (const char letter : name) {
    const bool is_digit = std::isdigit(static_cast<unsigned char>(letter)) != 0;
    if (!is_digit || !follows_digit) result += is_digit ? '*' : letter;
    follows_digit = is_digit;
  }
  return result;
}

}  // namespace stackwire
