#pragma once

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/http/peer.h"

namespace stackwire::http {

using WireRequest = boost::beast::http::request<boost::beast::http::string_body>;

/// Accepts the upgrade, and carries CDP until the peer leaves. No target means the browser's.
asio::awaitable<void> serve_cdp(Peer& peer, const WireRequest& upgrade, const Target* target);

}  // namespace stackwire::http
