#include "profile/base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "profile/base/terminal_text.h"

namespace stackwire {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t size = 1;
};

/// A byte that starts no UTF-8 sequence is read as Latin-1, as some terminals would read it.
Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes, std::ssize(text), &code);
  if (size < 0) return {*bytes};
  return {static_cast<std::uint32_t>(code), static_cast<std::size_t>(size)};
}

std::size_t width_of(Character character) {
  return utf8proc_charwidth(static_cast<utf8proc_int32_t>(character.code));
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
  while (bytes > 0 && boost::locale::utf::utf_traits<char>::is_trail(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += width_of(character);
    text.remove_prefix(character.size);
  }
  return columns;
}

std::string_view first_columns(std::string_view text, std::size_t columns) {
  std::size_t size = 0;
  while (size < text.size()) {
    const Character character = first_character(text.substr(size));
    if (width_of(character) > columns) break;
    columns -= width_of(character);
    size += character.size;
  }
  return text.substr(0, size);
}

std::string_view last_columns(std::string_view text, std::size_t columns) {
  const std::size_t all = columns_of(text);
  if (all <= columns) return text;
  text.remove_prefix(first_columns(text, all - columns).size());
  // The cut may fall in the middle of a wide character.
  if (columns_of(text) > columns) text.remove_prefix(first_character(text).size);
  return text;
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
