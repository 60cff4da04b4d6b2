#pragma once

#include "server/http/exchange/exchange.h"
#include "server/http/exchange/options.h"

namespace stackwire::http {

/// The access with its names spelled as browsers send them. Throws `Error` for what could never
/// match, and for a token that is short or would need escaping in a URL.
Access checked(Access access);

/// The refusal of a request that lacks the token, that comes from another user, or that another
/// site's page may have sent, or nothing. A page reaches a port in three ways: under its own name
/// by DNS rebinding, which shows in Host; with a websocket, a script or a form, which shows in
/// Origin; and with an image or a link, which shows in Sec-Fetch-Site.
///
/// A request for the one-time link is answered here too, with a redirect.
std::optional<Response> refusal_of(const Request& request, const Access& access);

/// Lets a page of an origin that the operator listed read the response.
void share_with_origin(Response& response, const Request& request, const Access& access);

}  // namespace stackwire::http
