#include "profile/base/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace stackwire {

std::string json_string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    std::string quoted(text.size() + 2, '"');
    std::ranges::copy(text, quoted.begin() + 1);
    return quoted;
  }
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace stackwire
