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

/// A single-use path that redirects the operator on this machine to the page with its token. Unlike
/// the token, it is safe on a browser's command line, which every user can see in `ps`.
struct OneTimeLink {
  std::string path;
  std::atomic<bool> is_used = false;
};

/// Which requests the server accepts.
struct Access {
  /// If set, every request must carry this token. An empty token is an error, and never means "no
  /// token". Without a token, only the operator may connect.
  std::optional<std::string> token;
  /// Allowed names for the Host header, in addition to localhost and IP addresses.
  std::vector<std::string> hosts;
  /// Sites whose pages may call the server, as SCHEME://HOST[:PORT].
  std::vector<std::string> origins;
  std::shared_ptr<OneTimeLink> link;
};

struct ServerOptions {
  /// If the address is not loopback and `access` has no token, one is generated.
  std::string host = "127.0.0.1";
  /// 0 picks a free port. If unset, it is `kDefaultPort`, or a free one if that is taken.
  std::optional<std::uint16_t> port;
  Access access;
  /// PEM files. If they are given, the port accepts only TLS.
  std::string tls_certificate, tls_key;
  ArchiveOptions archive;
  std::string perfetto_url = "https://ui.perfetto.dev";
  /// Whether runtimes may dial in. The first target should then be "All sources".
  bool accept_runtimes = false;
  /// Whether each target that is a file is listed as a recording from the start.
  bool lists_files = false;
};

}  // namespace stackwire::http
