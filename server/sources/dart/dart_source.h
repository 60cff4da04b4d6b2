#pragma once

#include <vector>

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// Every isolate of the Dart VM whose service is at this URL. If there are `user_tags`, only the
/// samples under them are kept.
std::unique_ptr<Source> dart_source(const Address& address, std::vector<std::string> user_tags,
                                    Log log);

}  // namespace stackwire::remote
