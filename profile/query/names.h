#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Names as people type and read them.
namespace stackwire {

/// Shortens a function's name to at most `columns` columns. Template arguments are elided first,
/// innermost first, because the rest identifies the function. After that, the middle is elided.
std::string shortened_name(std::string_view name, std::size_t columns);

/// Whether `typed` is `name` without its template arguments or its outer scopes, or both:
/// `push_back` and `vector::push_back` for `std::vector<int>::push_back`.
bool is_short_for(std::string_view typed, std::string_view name);

/// Up to `count` candidates, the most similar to `typed` first. `only_close` keeps only those
/// within a typo of it.
std::vector<std::string> nearest_names(std::string_view typed,
                                       std::span<const std::string> candidates, std::size_t count,
                                       bool only_close = false);

}  // namespace stackwire
