#include "profile/base/text.h"

#include <fmt/core.h>
#include <bit>
#include <boost/algorithm/string/case_conv.hpp>

#include "profile/base/terminal_text.h"

namespace stackwire {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t size = 1;
};

/// A byte that starts no UTF-8 sequence stands for itself, as it does for a terminal in Latin-1.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return {lead};
  std::uint32_t code = lead & (0x7FU >> size);
  for (const unsigned char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return {lead};
    code = code << 6 | (byte & 0x3F);
  }
  return {code, size};
}

bool is_c1_control(std::uint32_t code) { return code >= 0x80 && code < 0xA0; }

/// Unicode's Bidi_Control characters, which reorder the text around them, and its line and
/// paragraph separators.
bool is_layout_control(std::uint32_t code) {
  return code == 0x061C || code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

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
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    if (code < 0x20 || code == 0x7F || is_c1_control(code)) {
      result += fmt::format("\\x{:02x}", code);
    } else if (is_layout_control(code)) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

std::string with_unicode_controls_escaped(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    if (code == 0x7F || is_c1_control(code) || is_layout_control(code)) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

}  // namespace stackwire
