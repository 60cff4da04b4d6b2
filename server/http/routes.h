#pragma once

#include "server/http/api/backend.h"
#include "server/http/exchange/exchange.h"

namespace stackwire::http {

inline constexpr std::string_view kRuntimePath = "/runtime";

/// A request that becomes a websocket.
struct Upgrade {
  /// The target of a CDP page connection. Null means the browser connection.
  const Target* target = nullptr;
  /// Whether the client is a dial-in runtime rather than a CDP client.
  bool dials_in = false;
};

/// A request that passed the guards, and is handled once its body is read.
struct Admitted {
  /// Whether its body may be as large as a profile.
  bool is_upload = false;
};

/// Decides which handler or websocket a request goes to.
class Routes {
 public:
  /// `host` is the HOST:PORT for requests without a Host header. Throws `Error` if the options are
  /// invalid.
  Routes(const Service& service, const ServerOptions& options, std::string host);

  /// Applies the guards to a request whose body is not read yet. It does not block.
  [[nodiscard]] std::variant<Response, Upgrade, Admitted> admit(const Request& request) const;
  /// Answers a request that was admitted. It is quick, and is called from many threads.
  Reply answer(Request& request);

  [[nodiscard]] const BodyLimit& upload_limit() const { return backend_.upload_limit; }
  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] Archive& archive() { return backend_.archive; }
  [[nodiscard]] const std::string& host() const { return host_; }
  /// What advertised URLs start with: the host, and the token if there is one.
  [[nodiscard]] BaseAddress address(std::string_view host) const;
  [[nodiscard]] std::string browser_url(const BaseAddress& address) const;

 private:
  Reply dispatch(Request& request);

  Access access_;
  api::Backend backend_;
  std::string host_;
  bool accept_runtimes_;
  bool has_tls_;
  std::string browser_path_ = "/devtools/browser/" + random_id();
};

/// The web page: one document, with its script and its style inside.
Response page_response();

}  // namespace stackwire::http
