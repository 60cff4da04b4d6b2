#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <vector>

#include "profile/formats/pprof/message.h"

namespace stackwire::pprof {

/// The encoded locations or functions of a pprof file. They are decoded only when they are used.
class MessagesById {
 public:
  /// A message whose id is already taken is ignored.
  void add(std::string_view bytes);
  /// Returns the index in `rows` of the message with this id.
  [[nodiscard]] std::optional<std::size_t> row_of(std::uint64_t id) const {
    if (id - 1 < sequential_rows_) return id - 1;
    const auto found = other_rows_.find(id);
    return found == other_rows_.end() ? std::nullopt : std::optional(found->second);
  }
  [[nodiscard]] const std::vector<std::string_view>& rows() const { return rows_; }

 private:
  std::vector<std::string_view> rows_;
  /// Most writers number their messages 1, 2, 3. This many rows have such ids, and need no index.
  std::size_t sequential_rows_ = 0;
  boost::unordered_flat_map<std::uint64_t, std::size_t> other_rows_;
};

/// The fields of a pprof file, sorted by kind. They may come in any order, and refer to each other.
struct Tables {
  /// Takes one field of the `Profile` message.
  void add(Field field, std::string_view bytes);
  void add(Field field, std::uint64_t number);

  /// Returns an empty string for an index that the table does not have.
  [[nodiscard]] std::string_view string(std::uint64_t index) const {
    return index < strings.size() ? strings[index] : "";
  }

  std::vector<std::string_view> strings, samples;
  std::vector<Message> sample_types, mappings;
  MessagesById locations, functions;
  Message period_type{""};
  std::vector<std::uint64_t> comments;
  /// The fields that are a single number, by field.
  std::array<std::uint64_t, profile::kDefaultSampleType + 1> numbers{};
};

}  // namespace stackwire::pprof
