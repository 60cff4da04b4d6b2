#pragma once

#include <stackwire/server.h>

#include <functional>
#include <string_view>

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/capture/plan/capture_plan.h"
#include "server/files/source_files.h"

namespace stackwire::embed {

/// Chooses perf events, or timer signals if the kernel refuses those. It logs a refusal.
SamplerKind choose_self_sampler(const Log& log);

/// Samples this process's native stacks, with its tags, fibers and markers. The files that the
/// debug information names are added to `source_files`.
std::unique_ptr<Source> self_source(SamplerKind sampler, std::shared_ptr<SourceFiles> source_files);

/// Records what a runtime's own sampler adds to its sink, of which `store` is the implementation.
/// Throws `Error` if another source records that sink already.
std::unique_ptr<Source> runtime_source(RuntimeSampler sampler, std::shared_ptr<SampleStore> store);

/// The name of the library's own threads, by which they are left out of recordings.
inline constexpr std::string_view kOwnThreadName = "stackwire/lib";

/// Runs `work` on a thread named `kOwnThreadName` that blocks the program's signals. Threads that
/// it starts inherit the name and the mask. Waits for `work`, and rethrows its exceptions.
void run_on_own_thread(const std::function<void()>& work);

}  // namespace stackwire::embed
