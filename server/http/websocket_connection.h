#pragma once

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/http/peer.h"

namespace stackwire::http {

using WireRequest = boost::beast::http::request<boost::beast::http::string_body>;

/// Accepts the upgrade, and carries its messages until the peer leaves.
asio::awaitable<void> serve_websocket(Peer& peer, const WireRequest& request, Upgrade upgrade);

}  // namespace stackwire::http
