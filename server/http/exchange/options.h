#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/archive/archive.h"

namespace stackwire::http {

inline constexpr std::uint16_t kDefaultPort = 9222;

/// A path that leads to the page with its token, once, and only for the operator on this machine.
/// Unlike the token, it can be an argument of a browser, which every user sees in `ps`.
struct OneTimeLink {
  std::string path;
  std::atomic<bool> is_used = false;
};

/// Which requests the server accepts.
struct Access {
  /// If set, every request must carry it. An empty one is refused, and never means "no token".
  /// Without one, only the operator is let in.
  std::optional<std::string> token;
  /// Names for the Host header, beside localhost and IP addresses.
  std::vector<std::string> hosts;
  /// Sites whose pages may call the server, as SCHEME://HOST[:PORT].
  std::vector<std::string> origins;
  std::shared_ptr<OneTimeLink> link;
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
