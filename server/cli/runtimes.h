#pragma once

#include "protocol/recording/source.h"
#include "server/cli/options.h"

namespace stackwire::cli {

/// The sources that --dart, --cdp and --firefox name. None of them need be up.
std::vector<std::unique_ptr<Source>> runtime_sources(const SourceOptions& options);

/// What is wrong with the value of one of these options. Empty if nothing is.
std::string address_fault(const std::string& text);

}  // namespace stackwire::cli
