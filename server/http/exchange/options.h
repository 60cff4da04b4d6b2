#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/archive/archive.h"

namespace stackwire::http {

inline constexpr std::uint16_t kDefaultPort = 9222;

/// Which requests the server accepts.
struct Access {
  /// If set, every request must carry it. An empty one is refused, and never means "no token".
  std::optional<std::string> token;
  /// Names for the Host header, beside localhost and IP addresses.
  std::vector<std::string> hosts;
  /// Sites whose pages may call the server, as SCHEME://HOST[:PORT].
  std::vector<std::string> origins;
};

struct ServerOptions {
  /// Unless it is loopback, a token is made if `access` has none.
  std::string host = "127.0.0.1";
  /// 0 picks a free port. If unset, it is `kDefaultPort`, or a free one if that is taken.
  std::optional<std::uint16_t> port;
  Access access;
  /// Files in PEM. With them, the port speaks only TLS.
  std::string tls_certificate, tls_key;
  ArchiveOptions archive;
  std::string perfetto_url = "https://ui.perfetto.dev";
  /// Whether runtimes may dial in. The first target should then be "All sources".
  bool accept_runtimes = false;
  /// Whether each target that is a file is listed as a recording from the start.
  bool lists_files = false;
};

}  // namespace stackwire::http
