#include <fmt/core.h>

#include "protocol/recording/recording.h"
#include "server/cli/commands.h"
#include "server/cli/files.h"
#include "server/cli/signals.h"
#include "server/cli/sources.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {
namespace {

/// Returns the exit status: the command's if that is what ended the recording.
int wait_for_the_end(Sources& sources, Signals& signals, std::optional<Duration> duration) {
  constexpr Duration kLookEvery = std::chrono::milliseconds(10);
  const Timestamp deadline = monotonic_now() + duration.value_or(kMaxTime);
  for (Duration left; (left = deadline - monotonic_now()) > Duration{};) {
    if (signals.wait(std::min(left, kLookEvery))) break;
    if (sources.command) {
      if (const std::optional<int> status = sources.command->exit_status()) return *status;
    } else if (sources.ended()) {
      break;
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
  Recording recording(service, service.targets.front(), service.interval);
  if (sources.command) sources.command->release();
  const int status = wait_for_the_end(sources, signals, options.duration);

  const std::shared_ptr<const Profile> profile = std::move(recording).finish();
  output.write(profile);
  if (options.output.path != "-") {
    const std::chrono::duration<double> length = profile->end() - profile->start();
    log(LogLevel::info, fmt::format("wrote {} samples over {:.2f} s to {}", profile->sample_rows(),
                                    length.count(), options.output.path));
  }
  return status;
}

}  // namespace stackwire::cli
