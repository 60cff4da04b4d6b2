#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stackwire::json {

/// The place and cause of the first thing in `text` that is not JSON. simdjson is fast because it
/// does not keep track of either, so this second parser runs once it has failed.
std::optional<std::string> find_fault(std::string_view text);

}  // namespace stackwire::json
