#pragma once

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// Node.js, Deno, Chromium or React Native. The address is a target's websocket, or a server that
/// lists targets, of which `choice` picks one by its id or by a part of its title or URL.
std::unique_ptr<Source> cdp_source(const Address& address, std::string choice, Log log);

}  // namespace stackwire::remote
