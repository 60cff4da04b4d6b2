#pragma once

#include <memory>

#include "protocol/recording/target.h"
#include "server/http/exchange/options.h"

namespace stackwire::http {

/// Serves a service's targets over HTTP and websockets, on threads of its own.
class HttpServer {
 public:
  /// It is listening when this returns, and has set `on_recorded`. Throws `Error`. The service must
  /// outlive it.
  HttpServer(Service& service, const ServerOptions& options);
  /// Closes every connection, ends their recordings and joins the threads.
  ~HttpServer();

  /// HOST:PORT.
  [[nodiscard]] std::string address() const;
  /// If requests need one. The URLs below carry it.
  [[nodiscard]] const std::optional<std::string>& token() const;
  [[nodiscard]] std::string browser_url() const;
  [[nodiscard]] std::string page_url() const;
  /// An address of the page that other users may see. With a token, it works once, and there is
  /// none if local users cannot be told apart.
  [[nodiscard]] std::optional<std::string> public_page_url() const;
  [[nodiscard]] std::string runtime_url() const;
  [[nodiscard]] std::string panel_url(const Target& target) const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace stackwire::http
