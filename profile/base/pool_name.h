#pragma once

#include <string>
#include <string_view>

namespace stackwire {

/// Replaces each number in the name of a thread or task with a star, so that the workers of one
/// pool get the same name.
std::string pool_name(std::string_view name);

}  // namespace stackwire
