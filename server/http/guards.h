#pragma once

#include "server/http/exchange.h"

namespace stackwire::http {

/// The refusal of a request that a web page may have sent, or nothing. A page reaches a loopback
/// port in two ways: under its own name by DNS rebinding, which shows in Host, and with a
/// websocket or a form, which shows in Origin.
std::optional<Response> refusal_of(const Request& request);

}  // namespace stackwire::http
