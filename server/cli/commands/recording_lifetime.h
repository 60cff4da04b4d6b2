#pragma once

#include <functional>
#include <optional>

#include "server/app/sources.h"
#include "server/cli/terminal/signals.h"

/// Starting and ending the recording of a command such as `record`, `top` or `dump`.
namespace stackwire::cli {

/// Waits until every source is attached, so that `--duration` covers them all. A source that takes
/// too long joins the recording later. Throws `Error` if there is nothing to record.
void wait_for_sources(app::Sources& sources, Signals& signals);

/// Attached sources that log only errors. They suit commands that print a recording's warnings
/// together with its result.
struct QuietSources : app::Sources {
  QuietSources(const app::SourceOptions& options, Signals& signals);
  QuietSources(const app::SourceOptions& options, Signals& signals, const app::Frontend& frontend);
};

/// Lets the command run, once the recording has begun. Throws `Error` if a source has refused.
void release_sources(app::Sources& sources);

/// Waits for the recording to end, and calls `meanwhile` many times a second. Returns the command's
/// exit status if its exit ended the recording, and otherwise 0.
int wait_until_done(app::Sources& sources, Signals& signals, std::optional<Duration> duration,
                    const std::function<void()>& meanwhile);

/// Warns of the daemons that the command has left behind, each with the option that records it.
void warn_of_orphans(const ChildProcess& command);

}  // namespace stackwire::cli
