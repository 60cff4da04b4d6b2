#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "profile/formats/pprof/message.h"

namespace stackwire::pprof {

/// The fields of a pprof file, sorted by kind. They may come in any order, and refer to each other.
struct Tables {
  template <class T>
  using ById = boost::unordered_flat_map<std::uint64_t, T>;

  /// Takes one field of the `Profile` message.
  void add(Field field, std::string_view bytes);
  void add(Field field, std::uint64_t number);

  /// Empty for an index that the table does not have.
  [[nodiscard]] std::string_view string(std::uint64_t index) const {
    return index < strings.size() ? strings[index] : "";
  }

  std::vector<std::string_view> strings, samples;
  std::vector<Message> sample_types, mappings;
  ById<Message> locations, functions;
  Message period_type{""};
  std::vector<std::uint64_t> comments;
  /// The fields that are a single number, by field.
  std::array<std::uint64_t, profile::kDefaultSampleType + 1> numbers{};
};

}  // namespace stackwire::pprof
