#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "profile/base/time.h"
#include "profile/formats/jfr/cursor.h"
#include "profile/formats/jfr/metadata.h"

namespace stackwire::jfr {

inline constexpr std::string_view kMagic{"FLR\0", 4};

class Chunk;

/// An event, or a part of one, that is decoded only as far as it is asked about. A field or a
/// constant that is missing gives an empty value. The methods throw `Error` over damage.
class Value {
 public:
  Value() = default;
  Value(const Chunk& chunk, std::uint64_t type, std::string_view bytes)
      : chunk_(&chunk), type_(type), bytes_(bytes) {}

  explicit operator bool() const { return chunk_ != nullptr; }
  /// Returns a key that is equal only for the same constant of the same chunk.
  [[nodiscard]] const void* identity() const { return bytes_.data(); }

  Value operator[](std::string_view field) const;
  /// Visits the members of an array.
  void for_each(std::string_view field, const std::function<void(const Value&)>& visit) const;
  /// Reads an integer or a boolean.
  [[nodiscard]] std::int64_t number() const;
  /// Reads a string, or a type that only wraps one.
  [[nodiscard]] std::string text() const;

 private:
  /// The field, and the bytes from its start on.
  [[nodiscard]] std::pair<const Type::Field*, Cursor> seek(std::string_view name) const;

  const Chunk* chunk_ = nullptr;
  std::uint64_t type_ = 0;
  std::string_view bytes_;
};

/// A recording is a sequence of chunks, each with its own types, constants and clock.
class Chunk {
 public:
  /// Returns the size of the chunk at the start of `bytes`, or `nullopt` if it is incomplete.
  static std::optional<std::size_t> size_at(std::string_view bytes);

  /// Throws `Error`.
  explicit Chunk(std::string_view bytes);

  /// Visits each event with the name of its type, in file order.
  void for_each_event(const std::function<void(std::string_view type, const Value&)>& visit) const;
  [[nodiscard]] std::string_view type_name(std::uint64_t id) const;

  [[nodiscard]] TimeRange bounds() const { return bounds_; }
  /// `length_of` and `time_of` convert the ticks of an event's field. They throw `Error` beyond
  /// `kMaxTime`.
  [[nodiscard]] Duration length_of(std::int64_t ticks) const;
  [[nodiscard]] Timestamp time_of(std::int64_t ticks) const;

 private:
  friend Value;

  /// Visits each record with its type id and the bytes that follow the id.
  void for_each_record(const std::function<void(std::uint64_t, Cursor)>& visit) const;
  void read_constants(Cursor event);
  [[nodiscard]] const Type& type(std::uint64_t id) const;
  [[nodiscard]] Value constant(std::uint64_t type, std::uint64_t key) const;
  /// Returns the value or array element at the cursor, and moves the cursor past it.
  Value take(const Type::Field& field, Cursor& cursor) const;
  void skip(std::uint64_t type_id, Cursor& cursor, int depth) const;
  void skip(const Type::Field& field, Cursor& cursor, int depth) const;

  std::string_view bytes_;
  TimeRange bounds_;
  std::uint64_t start_ticks_ = 0;
  std::uint64_t ticks_per_second_ = 0;
  Types types_;
  /// By type and key.
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, std::string_view> constants_;
};

}  // namespace stackwire::jfr
