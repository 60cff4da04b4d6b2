#include <fmt/core.h>

#include "profile/base/error.h"
#include "protocol/recording/recording.h"
#include "server/cli/files.h"
#include "server/cli/journal.h"
#include "server/cli/options.h"
#include "server/cli/signals.h"
#include "server/cli/sources.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {
namespace {

constexpr Duration kLookEvery = std::chrono::milliseconds(10);
constexpr Duration kWaitForSources = std::chrono::seconds(30);

bool interrupted(Signals& signals, Duration timeout) {
  const std::optional<int> signal = signals.wait(timeout);
  return signal && *signal != SIGUSR1;
}

/// The sources have logged their reasons.
void check_none_refused(const Sources& sources) {
  if (sources.count(Presence::refused) > 0) throw Error("nothing was recorded");
}

/// So that the duration is spent on all of them. One that comes later still joins.
void wait_for_sources(const Sources& sources, Signals& signals) {
  const Timestamp deadline = monotonic_now() + kWaitForSources;
  while (sources.count(Presence::awaited) > 0 && monotonic_now() < deadline) {
    check_none_refused(sources);
    if (interrupted(signals, kLookEvery)) throw Error("nothing was recorded");
  }
  if (sources.count(Presence::awaited) > 0 && sources.count(Presence::attached) == 0) {
    throw Error("nothing was recorded: no source came up in 30 s");
  }
}

/// Returns the exit status: the command's if that is what ended the recording.
int wait_for_the_end(Sources& sources, Signals& signals, std::optional<Duration> duration) {
  const Timestamp deadline = monotonic_now() + duration.value_or(kMaxTime);
  for (Duration left; (left = deadline - monotonic_now()) > Duration{};) {
    if (interrupted(signals, std::min(left, kLookEvery))) break;
    if (sources.command) {
      if (const std::optional<int> status = sources.command->exit_status()) return *status;
    } else if (duration ? sources.ended() : sources.count(Presence::attached) == 0) {
      break;  // Only a recording of a set length waits for a restart.
    }
  }
  return 0;
}

}  // namespace

int record(const RecordOptions& options) {
  Signals signals;
  ProfileOutput output(options.output);
  Sources sources(options.sources);
  const Service& service = sources.service;
  // A command may be what brings the other sources up.
  if (!sources.command) wait_for_sources(sources, signals);
  Journal journal(service, options.output.path);
  Recording recording(service, service.targets.front(), service.interval);
  check_none_refused(sources);
  if (sources.command) {
    sources.command->release();
  } else if (!options.duration && sources.count(Presence::attached) > 0) {
    log(LogLevel::info, "recording until the program ends, or Ctrl-C");
  }
  const int status = wait_for_the_end(sources, signals, options.duration);

  const std::shared_ptr<const Profile> profile = std::move(recording).finish();
  output.write(profile);
  journal.discard();
  if (options.output.path != "-") {
    const std::chrono::duration<double> length = profile->end() - profile->start();
    log(LogLevel::info, fmt::format("wrote {} samples over {:.2f} s to {}", profile->sample_rows(),
                                    length.count(), options.output.path));
  }
  return status;
}

}  // namespace stackwire::cli
