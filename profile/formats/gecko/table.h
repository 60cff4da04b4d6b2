#pragma once

#include <cmath>
#include <map>

#include "profile/formats/input/json.h"

namespace stackwire::gecko {

/// One column of numbers. A cell that is missing or null reads as nothing, and `true` as 1.
class Cells {
 public:
  [[nodiscard]] std::size_t size() const { return values_.size(); }

  [[nodiscard]] std::optional<double> number(std::size_t row) const {
    return row < size() && !std::isnan(values_[row]) ? std::optional(values_[row]) : std::nullopt;
  }
  /// Returns the cell as a row index into another table. A null or negative cell gives `SIZE_MAX`.
  [[nodiscard]] std::size_t index(std::size_t row) const {
    const double value = number(row).value_or(-1);
    return value >= 0 && value < 0x1p53 ? static_cast<std::size_t>(value) : SIZE_MAX;
  }
  /// The cell as a 1-based line or column, or 0.
  [[nodiscard]] std::int32_t position(std::size_t row) const {
    return index(row) <= INT32_MAX ? static_cast<std::int32_t>(index(row)) : 0;
  }

  void set(std::size_t row, json::Value cell);
  void set(std::size_t row, std::optional<double> value);

 private:
  std::vector<double> values_;
};

/// The fields of a marker's `data` that the reader uses.
struct Payload {
  std::string_view type;
  std::string_view name;
  /// In place of `name`, an index into the strings.
  std::optional<std::uint64_t> name_index;
  /// Old versions have no phase, and give a marker's times in these fields.
  std::string_view interval;
  std::optional<double> start, end;
};

/// A table of either layout: the raw format's `schema` and rows, or the processed one's columns.
class Table {
 public:
  void read(json::Value table, Input& input);

  /// A bit of the `flags` column, and a column that has a value only where that bit is set.
  struct Flag {
    int bit = 0;
    std::string_view column;
  };
  /// From version 71 of the processed format, tables have 0 in place of null, and a `flags` column
  /// that tells the two apart. This puts the nulls back.
  void restore_nulls(std::initializer_list<Flag> flags);
  /// Makes a column of ones and zeros from a bit of `flags`, if the table has that column.
  void unpack_flag(Flag flag);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Returns an empty column if the table has none of this name.
  const Cells& operator[](std::string_view name) const;
  [[nodiscard]] Payload payload(std::size_t row) const;
  [[nodiscard]] std::string_view weight_type() const { return weight_type_; }

 private:
  void read_cell(Cells& column, std::size_t row, json::Value cell);

  std::size_t rows_ = 0;
  std::map<std::string_view, Cells> columns_;
  std::map<std::size_t, Payload> payloads_;
  std::string_view weight_type_;
};

}  // namespace stackwire::gecko
