#pragma once

#include <simdjson.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/base/budget.h"
#include "profile/base/bytes.h"
#include "profile/base/time.h"
#include "profile/formats/input/input.h"

/// JSON read in one pass, with no tree. Each value can be read once, in the order of the text.
///
/// A value of the wrong type reads as `nullopt`, so that only its own record is lost. Invalid JSON
/// ends the reading, and `Document::read` reports the byte and the cause.
namespace stackwire::json {

using Value = simdjson::ondemand::value;

class Document {
 public:
  explicit Document(Bytes bytes) : bytes_(std::move(bytes)) {}

  /// Calls `reader` with the top-level object or array. Each call is a new pass from the start, and
  /// invalidates the strings of the previous pass. Throws `Error`.
  void read(const std::function<void(Value)>& reader);
  /// Calls `reader` with the value that is nested under these keys, outermost first. Throws
  /// `Error`.
  void read_inside(const std::vector<std::string_view>& envelopes,
                   const std::function<void(Value)>& reader);

 private:
  Bytes bytes_;
  simdjson::ondemand::parser parser_;
  std::optional<simdjson::ondemand::document> document_;
};

namespace detail {
/// Returns true on success, and false if the value has another type. Throws on any other error.
inline bool has_type(simdjson::error_code error) {
  if (error == simdjson::SUCCESS) return true;
  if (error == simdjson::INCORRECT_TYPE) return false;
  throw simdjson::simdjson_error(error);
}
inline std::string_view key_of(simdjson::ondemand::field& field) {
  // Keys seldom have escapes, and most of a profile is keys, so they are not copied.
  const char* start = field.key().raw();
  const char* end = start;
  while (*end != '"' && *end != '\\') ++end;
  return *end == '"' ? std::string_view(start, end) : field.unescaped_key().value();
}

std::optional<std::int64_t> integer_from_text(Value value);
std::optional<Duration> fractional_microseconds(Value value);
}  // namespace detail

inline bool is_object(Value value) { return value.type() == simdjson::ondemand::json_type::object; }
inline bool is_array(Value value) { return value.type() == simdjson::ondemand::json_type::array; }

/// Where the value starts in the document's text.
inline const char* position(Value value) { return value.raw_json_token().data(); }

/// Calls `visit(key, value)` for each field.
template <class Visit>
void for_each_field(simdjson::ondemand::object& object, Visit visit) {
  for (simdjson::ondemand::field field : object) {
    budget::spend();
    const std::string_view key = detail::key_of(field);
    visit(key, field.value());
  }
}

/// Calls `visit(key, value)` for each field. Returns false if `value` is not an object.
template <class Visit>
bool for_each_field(Value value, Visit visit) {
  simdjson::ondemand::object object;
  if (!detail::has_type(value.get_object().get(object))) return false;
  for_each_field(object, visit);
  return true;
}

/// Calls `visit(value)` for the field `wanted`, if `object` is an object and has that field.
template <class Visit>
void with_field(Value object, std::string_view wanted, Visit visit) {
  for_each_field(object, [&](std::string_view key, Value value) {
    if (key == wanted) visit(value);
  });
}

/// Calls `visit(value)` for each item. Returns false if `value` is not an array.
template <class Visit>
bool for_each_item(Value value, const Visit& visit) {
  simdjson::ondemand::array array;
  if (!detail::has_type(value.get_array().get(array))) return false;
  for (const Value item : array) {
    budget::spend();
    visit(item);
  }
  return true;
}

std::optional<std::string_view> text(Value value);
/// Returns a string, or the text of a number.
std::optional<std::string_view> label(Value value);
/// Reads an array of strings. An item of another type reads as an empty string.
std::vector<std::string_view> texts(Value array);
bool is_true(Value value);

// Producers may quote numbers, or end integers in ".0". The functions below accept all of these.

std::optional<double> number(Value value);
[[gnu::always_inline]] inline std::optional<std::int64_t> integer(Value value) {
  std::int64_t plain = 0;
  return value.get_int64().get(plain) == simdjson::SUCCESS ? plain
                                                           : detail::integer_from_text(value);
}
/// Reads a signed or unsigned 64-bit integer, as thread ids need.
std::optional<std::uint64_t> identifier(Value value);
/// Returns `fallback` if the value is not a 32-bit integer.
std::int32_t int32_or(Value value, std::int32_t fallback);
/// Reads a time in microseconds, exactly if it is an integer. Returns `nullopt` beyond `kMaxTime`.
[[gnu::always_inline]] inline std::optional<Duration> microseconds(Value value) {
  constexpr std::int64_t kLimit = kMaxTime.count() / 1000;
  const std::optional<std::int64_t> whole = integer(value);
  if (!whole) return detail::fractional_microseconds(value);
  if (*whole < -kLimit || *whole > kLimit) return std::nullopt;
  return std::chrono::microseconds(*whole);
}

/// Makes one pass over the JSON value that holds the input's profile. Throws `Error`.
void read(Input& input, const std::function<void(Value)>& reader);

/// Returns the position and cause of the first syntax error in `text`. simdjson tracks neither, for
/// speed, so this second parser runs after simdjson has failed.
std::optional<std::string> find_syntax_error(std::string_view text);

}  // namespace stackwire::json
