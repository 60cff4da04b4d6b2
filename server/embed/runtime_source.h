#pragma once

#include <stackwire/server.h>

#include "protocol/recording/source.h"

namespace stackwire::embed {

/// Records what a runtime's own sampler puts into `store`, which is its sink's. Throws `Error` if
/// another source does so already.
std::unique_ptr<Source> runtime_source(RuntimeSampler sampler, std::shared_ptr<SampleStore> store);

}  // namespace stackwire::embed
