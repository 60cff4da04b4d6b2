#pragma once

#include "server/http/exchange/exchange.h"
#include "server/http/exchange/options.h"

namespace stackwire::http {

/// Normalizes hosts and origins to the form that browsers send. Throws `Error` for one that could
/// never match, and for a token that is too short or would need escaping in a URL.
Access checked(Access access);

/// Returns the error response for a request that lacks the token, comes from another user, or may
/// come from another site's page. Returns nothing if the request is allowed. A page can reach the
/// port in three ways: by DNS rebinding, which shows in Host; with a websocket, a script or a form,
/// which shows in Origin; and with an image or a link, which shows in Sec-Fetch-Site.
///
/// A request for the one-time link is answered here too, with a redirect.
std::optional<Response> refusal_of(const Request& request, const Access& access);

/// Adds the CORS headers if the request's origin is allowed.
void share_with_origin(Response& response, const Request& request, const Access& access);

}  // namespace stackwire::http
