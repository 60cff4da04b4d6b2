#include "profile/base/url.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/digit_chars.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>

namespace stackwire {
namespace {

namespace urls = boost::urls;

/// Escapes all that RFC 3986 does not allow in a path or a query, and keeps valid escapes.
std::string with_valid_escapes(std::string_view text) {
  constexpr auto kAllowed = urls::pchars + '/' + '?';
  std::string valid;
  while (!text.empty()) {
    const bool is_escape = text[0] == '%' && urls::make_pct_string_view(text.substr(0, 3));
    const std::string_view part = text.substr(0, is_escape ? 3 : text.find('%', 1));
    valid += is_escape ? std::string(part) : urls::encode(part, kAllowed);
    text.remove_prefix(part.size());
  }
  return valid;
}

std::optional<urls::url> owned(const urls::result<urls::url_view>& parsed) {
  return parsed ? std::optional<urls::url>(*parsed) : std::nullopt;
}

}  // namespace

std::optional<urls::url> parse_url(std::string_view text) {
  if (text.starts_with('/')) return owned(urls::parse_origin_form(with_valid_escapes(text)));
  constexpr std::string_view kAfterScheme = "://";
  if (text.find(kAfterScheme) == std::string_view::npos) return std::nullopt;
  const std::size_t host = text.find(kAfterScheme) + kAfterScheme.size();
  const std::size_t path = std::min(text.find_first_of("/?", host), text.size());
  std::string authority(text.substr(host, path - host));
  // Boost 1.81 stops reading a name such as 10.0.0.1.box.lan after the IPv4 address that it starts
  // with. `parse_authority` then fails, and `parse_uri` takes the rest for the path. Both read the
  // whole name once its first digit is escaped, and the escape of digit N is %3N.
  if (!urls::parse_authority(authority) && urls::grammar::digit_chars(authority[0])) {
    authority.insert(0, "%3");
  }
  if (!urls::parse_authority(authority)) return std::nullopt;
  return owned(urls::parse_uri(std::string(text.substr(0, host)) + authority +
                               with_valid_escapes(text.substr(path))));
}

std::string file_url(std::string_view path) {
  if (!path.starts_with('/')) return std::string(path);
  // Only what would change the URL's meaning is escaped, so that file names stay readable.
  constexpr urls::grammar::lut_chars kKept([](char c) {
    return static_cast<unsigned char>(c) > ' ' && c != '%' && c != '#' && c != '?';
  });
  return "file://" + urls::encode(path, kKept);
}

std::optional<std::string> path_of_file_url(std::string_view url) {
  std::string path(url);
  if (!path.starts_with('/')) {
    const std::optional<urls::url> parsed = parse_url(url);
    if (!parsed || parsed->scheme_id() != urls::scheme::file) return std::nullopt;
    if (!parsed->encoded_authority().empty()) return std::nullopt;  // It is on another machine.
    path = parsed->path();
  }
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) return std::nullopt;
  return path;
}

}  // namespace stackwire
