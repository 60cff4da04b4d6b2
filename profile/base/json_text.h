#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace stackwire {

/// `text` as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// The text between the brackets of a JSON array, or the braces of an object.
class JsonList {
 public:
  void add(std::string_view json) {
    if (!text_.empty()) text_ += ',';
    text_ += json;
  }

  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Appends the numbers with commas between them. Most of a trace is such lists.
void append_numbers(std::string& text, std::span<const std::int64_t> numbers);

}  // namespace stackwire
