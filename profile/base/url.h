#pragma once

#include <boost/url/url.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace stackwire {

/// Parses a URL with a scheme, or an HTTP request's path and query. It accepts what browsers, curl
/// and runtimes really send: characters that RFC 3986 wants escaped, such as `[`, `|`, UTF-8 and a
/// lone `%`, are taken literally in the path and the query.
std::optional<boost::urls::url> parse_url(std::string_view text);

/// The `file:` URL of an absolute path. A relative path stays as it is.
std::string file_url(std::string_view path);

/// The absolute path that a `file:` URL, or an absolute path, names.
std::optional<std::string> path_of_file_url(std::string_view url);

}  // namespace stackwire
