#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stackwire::remote {

struct Address {
  std::string host;
  std::uint16_t port = 0;
  /// The path and query. They may contain a token, so they are never shown.
  std::string path = "/";
  bool has_tls = false;

  /// HOST:PORT.
  [[nodiscard]] std::string authority() const;
};

/// Parses PORT, HOST:PORT, an http:// or ws:// URL with a port, or an https:// or wss:// URL.
std::optional<Address> parse_address(std::string_view text);

}  // namespace stackwire::remote
