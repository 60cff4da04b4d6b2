#include "profile/base/text.h"

#include <fmt/core.h>
#include <boost/algorithm/string/case_conv.hpp>

namespace stackwire {

std::string_view utf8_prefix(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

std::string lower_case(std::string_view text) {
  return boost::algorithm::to_lower_copy(std::string(text), std::locale::classic());
}

std::string_view file_name(std::string_view path) {
  path = path.substr(0, path.find('?'));
  return path.substr(path.find_last_of("/\\") + 1);
}

std::string printable(std::string_view text) {
  std::string result;
  unsigned char previous = 0;
  for (const unsigned char byte : text) {
    // Terminals also obey U+0080 to U+009F, and a stray byte of that range after ASCII.
    const bool c1_control = byte >= 0x80 && byte < 0xA0 && (previous == 0xC2 || previous < 0x80);
    if (c1_control && previous == 0xC2) result.pop_back();
    if (byte < 0x20 || byte == 0x7F || c1_control) {
      result += fmt::format("\\x{:02x}", byte);
      previous = 0;
    } else {
      result += static_cast<char>(byte);
      previous = byte;
    }
  }
  return result;
}

}  // namespace stackwire
