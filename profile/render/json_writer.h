#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

namespace stackwire {

/// A JSON value whose objects keep their keys in the order in which they were added.
using OrderedJson = nlohmann::ordered_json;

/// Serializes `value`. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const OrderedJson& value);
/// Serializes the members of `object`, without the braces around them.
std::string json_members(const OrderedJson& object);

/// Joins values into a document that cannot be one `OrderedJson`: it is too large to hold twice, it
/// nests too deeply for the library's recursion, or a part of it is serialized already.
///
/// For many rows of one shape, assign to the members of one `OrderedJson` and write it each time.
/// That is several times as fast as constructing an object for each row.
class JsonWriter {
 public:
  JsonWriter& open_object() { return open('{', '}'); }
  JsonWriter& open_array() { return open('[', ']'); }
  /// Closes the innermost open object or array.
  JsonWriter& close();

  JsonWriter& key(std::string_view name);
  JsonWriter& value(const OrderedJson& value) { return raw(json_text(value)); }
  /// Adds the members of `object` to the open object.
  JsonWriter& members(const OrderedJson& object) { return raw(json_members(object)); }
  /// `number` and `numbers` add integers without making a JSON value of each, for the lists that
  /// grow with the number of samples or stacks.
  JsonWriter& number(std::int64_t number) { return raw(std::to_string(number)); }
  JsonWriter& numbers(std::span<const std::int64_t> numbers);
  /// Adds values or members that are serialized already.
  JsonWriter& raw(std::string_view serialized);
  /// Starts a line for the value or member that must follow.
  JsonWriter& new_line();

  /// How many bytes `take` would return.
  [[nodiscard]] std::size_t size() const { return text_.size(); }
  /// Returns the text since the last call, so that a document can be sent in pieces.
  std::string take();
  /// Closes everything that is open, and returns the rest of the text.
  std::string finish();

 private:
  JsonWriter& open(char opening, char closing);
  void separate();

  std::string text_;
  /// The closing bracket of each open object or array, outermost first.
  std::string closings_;
  bool needs_comma_ = false;
};

}  // namespace stackwire
