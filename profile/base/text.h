#pragma once

#include <string>
#include <string_view>

namespace stackwire {

/// The longest prefix of `text` that has at most `bytes` bytes and splits no UTF-8 character.
std::string_view utf8_prefix(std::string_view text, std::size_t bytes);

/// `text` without the bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

/// The width of UTF-8 text on a terminal: two columns for a wide character, none for an accent.
std::size_t columns_of(std::string_view text);
/// The longest prefix, or suffix, of `text` that fits in this many terminal columns.
std::string_view first_columns(std::string_view text, std::size_t columns);
std::string_view last_columns(std::string_view text, std::size_t columns);

/// Lower-case hexadecimal, as build ids are written.
std::string to_hex(std::string_view bytes);

/// Converts ASCII letters to lower case, and leaves all other bytes unchanged.
std::string lower_case(std::string_view text);

/// The last part of a path or URL, without a query.
std::string_view file_name(std::string_view path);

/// `text` with its control characters escaped, so that it is safe to print to a terminal.
std::string printable(std::string_view text);

/// 128 random bits, in hexadecimal.
std::string random_id();

}  // namespace stackwire
