#pragma once

#include <functional>
#include <optional>

#include "server/app/sources.h"
#include "server/cli/terminal/signals.h"

/// When a command that records begins and ends.
namespace stackwire::cli {

/// Waits until every source is up, so that `--duration` covers them all. One that takes too long
/// joins the recording when it comes. Throws `Error` if there is nothing to record.
void wait_for_sources(app::Sources& sources, Signals& signals);

/// Sources that are up, and that log only errors, for a command that shows a recording's warnings
/// with its result.
struct QuietSources : app::Sources {
  QuietSources(const app::SourceOptions& options, Signals& signals);
  QuietSources(const app::SourceOptions& options, Signals& signals, const app::Frontend& frontend);
};

/// Lets the command run, once the recording has begun. Throws `Error` if a source has refused.
void release_sources(app::Sources& sources);

/// Calls `meanwhile` many times a second. Returns the exit status: the command's if that is what
/// ended the recording.
int wait_until_done(app::Sources& sources, Signals& signals, std::optional<Duration> duration,
                    const std::function<void()>& meanwhile);

/// Warns of the daemons that the command has left behind, each with the option that records it.
void warn_of_orphans(const ChildProcess& command);

}  // namespace stackwire::cli
