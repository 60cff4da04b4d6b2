#pragma once

#include <variant>

#include "protocol/recording/target.h"
#include "server/http/exchange.h"

namespace stackwire::http {

/// A request that becomes a CDP connection. No target means the browser's.
struct Upgrade {
  const Target* target = nullptr;
};

/// Which path leads where.
class Routes {
 public:
  /// `address` is the HOST:PORT for a request that names none.
  Routes(const Service& service, std::string address)
      : service_(service), address_(std::move(address)) {}

  /// Applies the guards first.
  [[nodiscard]] std::variant<Response, Upgrade> route(const Request& request) const;

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::string browser_url(std::string_view address) const;

 private:
  [[nodiscard]] std::variant<Response, Upgrade> route_upgrade(const Request& request) const;
  [[nodiscard]] Response version(std::string_view address) const;
  [[nodiscard]] Response list(std::string_view address) const;
  [[nodiscard]] Response welcome(std::string_view address) const;

  const Service& service_;
  std::string address_;
  std::string browser_path_ = "/devtools/browser/" + random_id();
};

/// The address that opens the Performance panel on a target, when pasted into Chrome.
std::string panel_url(std::string_view address, const Target& target);

}  // namespace stackwire::http
