#pragma once

#include <memory>

#include "protocol/recording/target.h"
#include "server/http/exchange/options.h"

namespace stackwire::http {

/// Serves a service's targets over HTTP and websockets, on threads of its own.
class HttpServer {
 public:
  /// The server is listening, and has set the service's `on_recorded`, when this returns. The
  /// service must outlive it. Throws `Error`.
  HttpServer(Service& service, const ServerOptions& options);
  /// Closes every connection, ends their recordings and joins the threads.
  ~HttpServer();

  /// HOST:PORT.
  [[nodiscard]] std::string address() const;
  /// The token, if requests need one. The URLs below include it.
  [[nodiscard]] const std::optional<std::string>& token() const;
  [[nodiscard]] std::string browser_url() const;
  [[nodiscard]] std::string page_url() const;
  /// A page URL that is safe for other users to see. If a token is needed, the URL works only once,
  /// and there is none if local users cannot be told apart.
  [[nodiscard]] std::optional<std::string> public_page_url() const;
  [[nodiscard]] std::string runtime_url() const;
  [[nodiscard]] std::string panel_url(const Target& target) const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace stackwire::http
