#pragma once

#include "protocol/recording/target.h"
#include "server/http/exchange/exchange.h"

/// What CDP clients ask for before they connect.
/// https://chromedevtools.github.io/devtools-protocol/#endpoints
namespace stackwire::http {

inline constexpr std::string_view kPagePrefix = "/devtools/page/";

/// What every advertised URL starts with.
struct BaseAddress {
  /// HOST:PORT, followed by the token's part of the path if there is one.
  std::string text;
  bool has_tls = false;

  [[nodiscard]] std::string http_url(std::string_view path) const {
    return (has_tls ? "https://" : "http://") + text + std::string(path);
  }
  [[nodiscard]] std::string websocket_url(std::string_view path) const {
    return (has_tls ? "wss://" : "ws://") + text + std::string(path);
  }
};

std::string websocket_url(const BaseAddress& address, const Target& target);
/// The address that opens the Performance panel on a target, when pasted into Chrome.
std::string panel_url(const BaseAddress& address, const Target& target);

/// The response to /json/list.
Response target_list(const Service& service, const BaseAddress& address);
/// The response to /json/version.
Response browser_version(std::string_view browser_url);

}  // namespace stackwire::http
