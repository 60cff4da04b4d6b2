#pragma once

#include "protocol/log.h"
#include "protocol/recording/source.h"
#include "server/embed/tagged_feed.h"
#include "server/system/source_files.h"

namespace stackwire::embed {

/// Perf events, unless they are refused, which it then logs.
SelfSampler choose_self_sampler(const Log& log);

/// Samples the machine code of this process, with its tags, fibers and markers. `source_files` is
/// told of the files that the debug information names.
std::unique_ptr<Source> self_source(SelfSampler sampler, std::shared_ptr<SourceFiles> source_files);

}  // namespace stackwire::embed
