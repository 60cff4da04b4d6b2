#pragma once

#include <string>
#include <string_view>

namespace stackwire {

/// The longest start of `text` that has at most `bytes` bytes and splits no UTF-8 character.
std::string_view utf8_prefix(std::string_view text, std::size_t bytes);

/// Lower-case hexadecimal, as build ids are written.
std::string to_hex(std::string_view bytes);

/// Only ASCII letters change.
std::string lower_case(std::string_view text);

/// The last part of a path or URL, without a query.
std::string_view file_name(std::string_view path);

/// `text` with its control characters spelled out, so that it cannot command a terminal.
std::string printable(std::string_view text);

/// 128 random bits, in hexadecimal.
std::string random_id();

}  // namespace stackwire
