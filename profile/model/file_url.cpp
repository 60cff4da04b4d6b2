#include "profile/model/file_url.h"

#include <fmt/core.h>

#include <charconv>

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

std::optional<std::string> path_of_file_url(std::string_view url) {
  const bool escaped = url.starts_with(kFileScheme);
  if (escaped) url.remove_prefix(kFileScheme.size());
  std::string path;
  for (std::size_t i = 0; i < url.size(); ++i) {
    auto byte = static_cast<unsigned char>(url[i]);
    if (escaped && byte == '%' && i + 2 < url.size()) {
      const char* digits = url.data() + i + 1;
      unsigned char coded = 0;
      if (std::from_chars(digits, digits + 2, coded, 16).ptr == digits + 2) {
        byte = coded;
        i += 2;
      }
    }
    path += static_cast<char>(byte);
  }
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) return std::nullopt;
  return path;
}

}  // namespace stackwire
