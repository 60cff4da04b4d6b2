#include "profile/formats/gecko/table.h"

namespace stackwire::gecko {
namespace {

/// The widest table has 8 columns in the raw format, and 12 in the processed one.
constexpr std::size_t kMaxColumns = 32;

Payload read_payload(json::Value data) {
  Payload payload;
  json::for_each_field(data, [&](std::string_view key, json::Value value) {
    if (key == "type") payload.type = json::text(value).value_or("");
    if (key == "interval") payload.interval = json::text(value).value_or("");
    if (key == "startTime") payload.start = json::number(value);
    if (key == "endTime") payload.end = json::number(value);
    if (key != "name") return;
    if (const auto name = json::text(value)) {
      payload.name = *name;
    } else {
      payload.name_index = json::identifier(value);
    }
  });
  return payload;
}

}  // namespace

void Cells::set(std::size_t row, json::Value cell) {
  if (const auto value = json::is_true(cell) ? 1 : json::number(cell)) set(row, value);
}

void Cells::set(std::size_t row, std::optional<double> value) {
  if (row >= size()) values_.resize(row + 1, std::nan(""));
  values_[row] = value.value_or(std::nan(""));
}

void Table::restore_nulls(std::initializer_list<Flag> flags) {
  const Cells& bits = (*this)["flags"];
  for (const auto& [bit, name] : flags) {
    for (std::size_t row = 0; row < bits.size(); ++row) {
      if ((bits.index(row) >> bit & 1) == 0) columns_[name].set(row, std::nullopt);
    }
  }
}

void Table::unpack_flag(Flag flag) {
  const Cells& bits = (*this)["flags"];
  for (std::size_t row = 0; row < bits.size(); ++row) {
    columns_[flag.column].set(row, static_cast<double>(bits.index(row) >> flag.bit & 1));
  }
}

void Table::read_cell(Cells& column, std::size_t row, json::Value cell) {
  if (json::is_object(cell)) {
    payloads_[row] = read_payload(cell);
  } else {
    column.set(row, cell);
  }
}

void Table::read(json::Value table, Input& input) {
  std::map<std::uint64_t, std::string_view> schema;
  std::vector<Cells> unnamed(kMaxColumns);
  json::for_each_field(table, [&](std::string_view key, json::Value value) {
    if (key == "weightType") {
      weight_type_ = json::text(value).value_or("");
    } else if (key == "schema") {
      json::for_each_field(value, [&](std::string_view name, json::Value place) {
        schema[json::identifier(place).value_or(kMaxColumns)] = name;
      });
    } else if (json::is_array(value) && columns_.size() < kMaxColumns) {
      Cells& column = columns_[key];
      std::size_t row = 0;
      json::for_each_item(value, [&](json::Value item) {
        input.reached(json::position(item));
        std::size_t place = 0;
        const bool is_row = json::for_each_item(item, [&](json::Value cell) {
          if (place < kMaxColumns) read_cell(unnamed[place++], row, cell);
        });
        if (!is_row) read_cell(column, row, item);
        ++row;
      });
      rows_ = std::max(rows_, row);
    }
  });
  for (const auto& [place, name] : schema) {
    if (place < kMaxColumns) columns_[name] = std::move(unnamed[place]);
  }
}

const Cells& Table::operator[](std::string_view name) const {
  static const Cells none;
  const auto found = columns_.find(name);
  return found == columns_.end() ? none : found->second;
}

Payload Table::payload(std::size_t row) const {
  const auto found = payloads_.find(row);
  return found == payloads_.end() ? Payload{} : found->second;
}

}  // namespace stackwire::gecko
