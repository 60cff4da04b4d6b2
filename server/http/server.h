#pragma once

#include <memory>

#include "protocol/recording/target.h"

namespace stackwire::http {

inline constexpr std::uint16_t kDefaultPort = 9222;

struct ListenOptions {
  std::string host = "127.0.0.1";
  /// 0 picks a free port. So does none, if `kDefaultPort` is taken.
  std::optional<std::uint16_t> port;
};

/// Serves a service's targets over HTTP and websockets, on threads of its own.
class Server {
 public:
  /// It is listening when this returns. Throws `Error`. The service must outlive it.
  Server(const Service& service, const ListenOptions& options);
  /// Closes every connection, ends their recordings and joins the threads.
  ~Server();

  /// HOST:PORT.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string browser_url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace stackwire::http
