#pragma once

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// Every process of a Firefox, through the perf actor of its remote debugging protocol.
std::unique_ptr<Source> firefox_source(const Address& address, Log log);

}  // namespace stackwire::remote
