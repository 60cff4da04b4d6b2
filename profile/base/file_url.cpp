#include "profile/base/file_url.h"

#include <fmt/core.h>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {
constexpr std::string_view kFileScheme = "file://";
}  // namespace

std::string file_url(std::string_view path) {
  if (!path.starts_with('/')) return std::string(path);
  std::string url(kFileScheme);
  for (const unsigned char byte : path) {
    if (byte <= ' ' || byte == '%' || byte == '#' || byte == '?') {
      url += fmt::format("%{:02X}", byte);
    } else {
      url += static_cast<char>(byte);
    }
  }
  return url;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%' && i + 2 < text.size();
    const auto byte = parse_number<unsigned char>(is_escape ? text.substr(i + 1, 2) : "", 16);
    plain += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return plain;
}

std::optional<std::string> path_of_file_url(std::string_view url) {
  std::string path = take_prefix(url, kFileScheme) ? percent_decoded(url) : std::string(url);
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) return std::nullopt;
  return path;
}

}  // namespace stackwire
