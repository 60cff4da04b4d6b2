#pragma once

#include "protocol/recording/target.h"
#include "server/http/exchange/exchange.h"

/// What CDP clients ask for before they connect. An `address` is HOST:PORT, followed by the token's
/// part of the path if there is one. https://chromedevtools.github.io/devtools-protocol/#endpoints
namespace stackwire::http {

inline constexpr std::string_view kPagePrefix = "/devtools/page/";

std::string websocket_url(std::string_view address, const Target& target);
/// The address that opens the Performance panel on a target, when pasted into Chrome.
std::string panel_url(std::string_view address, const Target& target);

/// /json/list.
Response target_list(const Service& service, std::string_view address);
/// /json/version.
Response browser_version(std::string_view browser_url);

}  // namespace stackwire::http
