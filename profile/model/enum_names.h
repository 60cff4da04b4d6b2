#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace stackwire {

/// The enumerator that is called `name`, given the names of all of them in declaration order.
template <class Enum, std::size_t N>
std::optional<Enum> find_enumerator(const std::array<std::string_view, N>& names,
                                    std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace stackwire
