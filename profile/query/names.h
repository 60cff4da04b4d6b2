#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Names as people type and read them.
namespace stackwire {

/// A function's name in at most `columns` columns. Template arguments go first, from the innermost
/// outwards, because the rest says what the function is. After that the middle goes.
std::string shortened_name(std::string_view name, std::size_t columns);

/// Whether `typed` is `name` without its template arguments or its outer scopes, or both:
/// `push_back` and `vector::push_back` for `std::vector<int>::push_back`.
bool is_short_for(std::string_view typed, std::string_view name);

/// Up to `count` of the candidates, those that `typed` is most likely a mistake for first.
/// `only_close` leaves out those that a slip of the fingers would not explain.
std::vector<std::string> nearest_names(std::string_view typed,
                                       std::span<const std::string> candidates, std::size_t count,
                                       bool only_close = false);

}  // namespace stackwire
