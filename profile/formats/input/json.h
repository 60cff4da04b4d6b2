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
/// A value of the wrong type reads as nothing, so that it costs its own record. Text that is not
/// JSON ends the reading: `Document::read` reports its byte and cause.
namespace stackwire::json {

using Value = simdjson::ondemand::value;

class Document {
 public:
  explicit Document(Bytes bytes) : bytes_(std::move(bytes)) {}

  /// Gives `reader` the top-level object or array, from its start each time. The strings of one
  /// reading last until the next. Throws `Error`.
  void read(const std::function<void(Value)>& reader);
  /// The same for the value under these keys, outermost first.
  void read_inside(const std::vector<std::string_view>& envelopes,
                   const std::function<void(Value)>& reader);

 private:
  Bytes bytes_;
  simdjson::ondemand::parser parser_;
  std::optional<simdjson::ondemand::document> document_;
};

namespace detail {
/// Whether `error` is none. Throws unless it is that, or a value of another type.
inline bool has_type(simdjson::error_code error) {
  if (error == simdjson::SUCCESS) return true;
  if (error == simdjson::INCORRECT_TYPE) return false;
  throw simdjson::simdjson_error(error);
}
std::string_view key_of(simdjson::ondemand::field& field);
std::optional<std::int64_t> spelled_integer(Value value);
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

/// False if `value` is no object.
template <class Visit>
bool for_each_field(Value value, Visit visit) {
  simdjson::ondemand::object object;
  if (!detail::has_type(value.get_object().get(object))) return false;
  for_each_field(object, visit);
  return true;
}

/// Calls `visit(value)` for the field `wanted`, if `object` is one and has it.
template <class Visit>
void with_field(Value object, std::string_view wanted, Visit visit) {
  for_each_field(object, [&](std::string_view key, Value value) {
    if (key == wanted) visit(value);
  });
}

/// Calls `visit(value)` for each item. False if `value` is no array.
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
/// A string, or a number as it is spelled.
std::optional<std::string_view> label(Value value);
bool is_true(Value value);

// Producers differ on whether numbers are quoted and whether whole ones end in ".0". All are read.

std::optional<double> number(Value value);
[[gnu::always_inline]] inline std::optional<std::int64_t> integer(Value value) {
  std::int64_t plain = 0;
  return value.get_int64().get(plain) == simdjson::SUCCESS ? plain : detail::spelled_integer(value);
}
/// All 64 bits, signed or not, as thread ids need.
std::optional<std::uint64_t> identifier(Value value);
/// `fallback` if it is no integer of 32 bits.
std::int32_t int32_or(Value value, std::int32_t fallback);
/// Exact for whole numbers. Nothing beyond `kMaxTime`.
[[gnu::always_inline]] inline std::optional<Duration> microseconds(Value value) {
  constexpr std::int64_t kLimit = kMaxTime.count() / 1000;
  const std::optional<std::int64_t> whole = integer(value);
  if (!whole) return detail::fractional_microseconds(value);
  if (*whole < -kLimit || *whole > kLimit) return std::nullopt;
  return std::chrono::microseconds(*whole);
}

/// Reads the value that holds an input's profile, from its start each time. Throws `Error`.
void read(Input& input, const std::function<void(Value)>& reader);

/// The place and cause of the first thing in `text` that is not JSON. simdjson is fast because it
/// does not keep track of either, so this second parser runs once it has failed.
std::optional<std::string> find_fault(std::string_view text);

}  // namespace stackwire::json
