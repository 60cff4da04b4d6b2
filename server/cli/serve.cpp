#include <fmt/core.h>

#include <iostream>

#include "server/cli/commands.h"
#include "server/cli/signals.h"
#include "server/cli/sources.h"
#include "server/cli/terminal.h"
#include "server/http/routes.h"
#include "server/http/server.h"

namespace stackwire::cli {
namespace {

/// The first line is Chrome's own, which launchers wait for.
void announce(const http::Server& server, const Target& target) {
  const std::string address = server.address();
  const bool found_unaided = address.ends_with(fmt::format(":{}", http::kDefaultPort));
  std::cerr << fmt::format(
      "DevTools listening on {}\n"
      "Open chrome://inspect, {}click \"inspect\", and press Record in the Performance panel.\n"
      "Or paste this into the address bar:\n  {}\n"
      "All targets: http://{}/\n",
      server.browser_url(), found_unaided ? "" : "add " + address + " under \"Configure\", ",
      http::panel_url(address, target), address);
}

}  // namespace

int serve(const ServeOptions& options) {
  Signals signals;
  Sources sources(options.sources);
  const http::Server server(sources.service, {options.host, options.port});
  if (sources.command) sources.command->release();
  announce(server, sources.service.targets.front());

  bool watching = sources.command.has_value();
  while (!signals.wait(std::chrono::milliseconds(200))) {
    if (const auto status = watching ? sources.command->exit_status() : std::nullopt) {
      watching = false;
      log(LogLevel::info, fmt::format("{} exited with status {}. A recording in progress can still "
                                      "be stopped; Ctrl-C ends the server.",
                                      options.sources.command.front(), *status));
    }
  }
  return 0;
}

}  // namespace stackwire::cli
