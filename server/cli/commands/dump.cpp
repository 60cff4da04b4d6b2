#include "profile/render/dump_output.h"
#include "protocol/recording/recording.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/recording_lifetime.h"

namespace stackwire::cli {

int dump(const DumpOptions& options) {
  // This is long enough to read each thread, and to tell a deadlock from a lock that changes hands.
  constexpr Duration kWatchRunning = std::chrono::milliseconds(250);
  // A launched command is watched for longer, because it needs time to start.
  constexpr Duration kWatchCommand = std::chrono::seconds(1);
  Signals signals;
  SourceOptions source_options = options.sources;
  source_options.wants_idle_threads = true;
  QuietSources sources(source_options, signals);
  const Service& service = sources.service;
  Recording recording(service, service.targets.front(), service.interval);
  release_sources(sources);
  const int status = wait_until_done(
      sources, signals, options.duration.value_or(sources.command ? kWatchCommand : kWatchRunning),
      [] {});
  const std::shared_ptr<const Profile> profile = std::move(recording).finish();
  Dump result = make_dump(*profile);
  // These diagnostics concern shares of CPU time, which a dump does not show.
  std::erase_if(result.diagnostics, [](const Diagnostic& diagnostic) {
    return diagnostic.code.starts_with("cpu_time_") || diagnostic.code == "jvm_inlined_methods" ||
           diagnostic.code == "waits_polled" || diagnostic.code == "unsymbolized_code";
  });
  show_warnings(result.diagnostics);
  result.diagnostics = worded(std::move(result.diagnostics), with_advice);
  print_result(options.table.json ? dump_json(result)
                                  : dump_text(result, result_style(options.table)));
  return status;
}

}  // namespace stackwire::cli
