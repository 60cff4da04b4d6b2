#include "server/cli/commands/recording_lifetime.h"

#include <fmt/core.h>
#include "profile/base/error.h"
#include "protocol/recording/recording.h"
#include "server/app/sources.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/signals.h"
#include "server/cli/terminal/terminal.h"
#include "server/system/procfs.h"

namespace stackwire::cli {
namespace {

constexpr Duration kCheckSourcesEvery = std::chrono::milliseconds(10);
constexpr Duration kWaitForSources = std::chrono::seconds(30);

bool interrupted(Signals& signals, Duration timeout, bool command_runs = false) {
  const std::optional<int> signal = signals.wait(timeout, command_runs);
  return signal && *signal != SIGUSR1;
}

/// Throws if a source refused to be recorded. That source has already logged the reason.
void check_none_refused(const app::Sources& sources) {
  if (sources.count(Presence::refused) > 0) throw Error("nothing was recorded");
}

}  // namespace

void wait_for_sources(app::Sources& sources, Signals& signals) {
  // Do not wait for the other sources, because the command may be what starts them.
  if (sources.command) return;
  const Timestamp deadline = monotonic_now() + kWaitForSources;
  while (sources.count(Presence::awaited) > 0 && monotonic_now() < deadline) {
    check_none_refused(sources);
    if (interrupted(signals, kCheckSourcesEvery)) throw Error("nothing was recorded");
  }
  if (sources.count(Presence::awaited) > 0 && sources.count(Presence::attached) == 0) {
    throw Error("nothing was recorded: no source could be reached within 30 s");
  }
}

QuietSources::QuietSources(const SourceOptions& options, Signals& signals)
    : QuietSources(options, signals, terminal_frontend(options.input)) {}

QuietSources::QuietSources(const SourceOptions& options, Signals& signals,
                           const app::Frontend& frontend)
    : Sources(options, frontend) {
  warn_of_unused_options(options);
  wait_for_sources(*this, signals);
  service.log = [](LogLevel level, std::string_view message) {
    if (level == LogLevel::error) log(level, message);
  };
}

void release_sources(app::Sources& sources) {
  check_none_refused(sources);
  if (sources.command) sources.command->release();
}

int wait_until_done(app::Sources& sources, Signals& signals, std::optional<Duration> duration,
                    const std::function<void()>& meanwhile) {
  const Timestamp start = monotonic_now();
  const Timestamp deadline = start + duration.value_or(kMaxTime);
  const bool waits_for_restart = duration || sources.follows_restarts;
  for (Duration left; (left = deadline - monotonic_now()) > Duration{};) {
    // Waking up is most of the cost of recording an idle program, so the end is noticed up to 1%
    // late.
    const Duration pause = std::clamp<Duration>((monotonic_now() - start) / 100, kCheckSourcesEvery,
                                                10 * kCheckSourcesEvery);
    if (interrupted(signals, std::min(left, pause), sources.command.has_value())) break;
    meanwhile();
    if (sources.command) {
      if (const std::optional<int> status = sources.command->exit_status()) return *status;
    } else if (waits_for_restart ? sources.ended() : sources.count(Presence::attached) == 0) {
      break;
    }
  }
  return 0;
}

void warn_of_orphans(const ChildProcess& command) {
  constexpr std::size_t kMostNamed = 5;
  const std::vector<int> orphans = command.orphans();
  for (std::size_t i = 0; i < std::min(orphans.size(), kMostNamed); ++i) {
    const std::optional<procfs::Status> status = procfs::status(orphans[i], orphans[i]);
    if (!status) continue;
    log(LogLevel::warning,
        fmt::format("the command left {0} (pid {1}) running. To record it, use --pid {1}",
                    status->name, orphans[i]));
  }
  if (orphans.size() > kMostNamed) {
    log(LogLevel::warning,
        fmt::format("the command left {} more processes running", orphans.size() - kMostNamed));
  }
}

}  // namespace stackwire::cli
