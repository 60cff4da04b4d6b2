#include "server/sources/helper_processes.h"

#include "server/capture/tracer/tracer.h"
#include "server/capture/tracer/tracer_process.h"
#include "server/sources/remote/watchdog.h"
#include "server/sources/runtime_sources.h"

namespace stackwire {
namespace {

int run_watchdog() {
  const remote::WatchedProcess stackwire;
  if (stackwire.config().at("runtime") == "dart") {
    remote::watch_dart(stackwire);
  } else {
    remote::watch_node_or_deno(stackwire);
  }
  return 0;
}

}  // namespace

std::optional<int> run_if_helper_process(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[0]) == TracerProcess::kName)
    return native::tracer::run(std::atoi(argv[1]));
  if (argc == 1 && argv[0] == remote::kWatchdogName) return run_watchdog();
  return std::nullopt;
}

}  // namespace stackwire
