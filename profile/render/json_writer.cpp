#include "profile/render/json_writer.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "profile/base/json_text.h"

namespace stackwire {

std::string json_text(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

std::string json_members(const OrderedJson& object) {
  if (object.empty()) return "";
  std::string text = json_text(object);
  text.pop_back();
  text.erase(0, 1);
  return text;
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, false)) text_ += ',';
}

JsonWriter& JsonWriter::open(char opening, char closing) {
  separate();
  text_ += opening;
  closings_ += closing;
  return *this;
}

JsonWriter& JsonWriter::close() {
  text_ += closings_.back();
  closings_.pop_back();
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  text_.append(json_string(name)) += ':';
  return *this;
}

JsonWriter& JsonWriter::numbers(std::span<const std::int64_t> numbers) {
  open_array();
  append_numbers(text_, numbers);
  return close();
}

JsonWriter& JsonWriter::raw(std::string_view serialized) {
  if (serialized.empty()) return *this;
  // Without spare room, the brackets after a large value would have it copied again.
  constexpr std::size_t kSpareBytes = 128;
  text_.reserve(text_.size() + serialized.size() + kSpareBytes);
  separate();
  text_ += serialized;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::new_line() {
  separate();
  text_ += "\n ";
  return *this;
}

std::string JsonWriter::take() { return std::exchange(text_, {}); }

std::string JsonWriter::finish() {
  while (!closings_.empty()) close();
  return take();
}

}  // namespace stackwire
