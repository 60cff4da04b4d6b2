#include <fmt/core.h>
#include <malloc.h>

#include <iostream>

#include "profile/base/error.h"
#include "profile/formats/trace/trace.h"
#include "protocol/recording/recording.h"
#include "server/app/profile_output.h"
#include "server/app/sources.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/signals.h"
#include "server/cli/terminal/terminal.h"
#include "server/http/exchange/guards.h"
#include "server/http/server.h"
#include "server/system/output_file.h"

namespace stackwire::cli {
namespace {

/// Prints the server's addresses. The first line copies Chrome's, because launchers wait for it.
void announce(const http::HttpServer& server, const Target& target, bool samples_memory) {
  const std::string address = server.address();
  const bool has_default_port = address.ends_with(fmt::format(":{}", http::kDefaultPort));
  std::string text = fmt::format("DevTools listening on {}\n", server.browser_url());
  if (server.page_url().starts_with("https:")) {
    if (server.token()) text += fmt::format("Every request needs the token: {}\n", *server.token());
    text += "chrome://inspect does not support TLS, so paste this into the address bar:\n";
  } else if (!server.token()) {
    text += fmt::format(
        "Open chrome://inspect, {}click \"inspect\", and press Record in the Performance panel.\n"
        "Or paste this into the address bar:\n",
        has_default_port ? "" : "add " + address + " under \"Configure\", ");
  } else {
    text += fmt::format(
        "Every request needs the token: {}\n"
        "chrome://inspect cannot send it, so paste this into the address bar:\n",
        *server.token());
  }
  std::cerr << fmt::format(
      "{}  {}\n{}Record, compare and download: {}\n", text, server.panel_url(target),
      samples_memory
          ? "For memory, open the Memory panel, choose \"Allocation sampling\", and press Start.\n"
          : "",
      server.page_url());
}

/// Makes glibc return freed memory. By default, each worker's arena stays at its peak size.
void return_freed_memory() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

/// Reads the token variable directly. CLI11 ignores an empty variable, which would turn the token
/// check off.
http::Access with_token_from_environment(http::Access access) {
  const char* token = std::getenv(kTokenVariable);
  if (token != nullptr && !access.token) access.token = token;
  unsetenv(kTokenVariable);  // A command that is sampled must not inherit it.
  return access;
}

void write_kept_time(const Service& service) {
  try {
    const std::string path = app::unused_file_name("stackwire", ".json");
    OutputFile output(path, kPrivateFileMode);
    const auto profile = Recording(service, service.targets.front(), service.interval).finish();
    output.write(write_devtools_trace(*profile));
    const std::chrono::duration<double> length = profile->end() - profile->start();
    log(LogLevel::info, fmt::format("wrote the last {:.2f} s to {}", length.count(), path));
  } catch (const Error& error) {
    log(LogLevel::error, error.what());
  }
}

void serve_until_signal(const ServeOptions& options, http::ServerOptions server_options) {
  server_options.access = http::checked(with_token_from_environment(options.server.access));
  return_freed_memory();
  Signals signals;
  warn_of_unused_options(options.sources);
  app::Sources sources(options.sources, terminal_frontend(options.sources.input));
  sources.service.max_entries = options.max_entries;
  // The live heap is known only if allocations have been sampled since the program started.
  if (options.keep || sources.service.samples_memory) {
    sources.service.targets.keep(options.keep.value_or(Duration{}), sources.service.interval);
    // This waits until sampling is live, and throws if no source can be sampled.
    const Recording trial(sources.service, sources.service.targets.front(),
                          sources.service.interval);
  }
  server_options.accept_runtimes = options.sources.accept_runtimes;
  if (server_options.lists_files) {
    // The files are in memory in any case, so none may be dropped from the list to make room.
    for (const Target& target : sources.service.targets)
      server_options.archive.memory_bytes += target.all_sources ? 0 : target.file_bytes;
  }
  const http::HttpServer server(sources.service, server_options);
  if (sources.command) sources.command->release();
  announce(server, sources.service.targets.front(), sources.service.samples_memory);
  if (server_options.accept_runtimes)
    std::cerr << "Runtimes dial in at " + server.runtime_url() + '\n';
  if (const std::optional<std::string> url = server.public_page_url(); options.open && url) {
    open_in_browser(*url + (options.server.lists_files ? "#recording=newest" : ""));
  } else if (options.open) {
    log(LogLevel::warning,
        "the page was not opened, because its token would be visible in ps. Open the address above "
        "yourself.");
  }

  bool watching = sources.command.has_value();
  while (true) {
    const std::optional<int> signal = signals.wait(std::chrono::milliseconds(200), watching);
    if (signal && *signal != SIGUSR1) return;
    if (signal && options.keep) write_kept_time(sources.service);
    if (signal && !options.keep) log(LogLevel::warning, "SIGUSR1 writes a file only with --keep");
    // DevTools may restart a command that has exited.
    const auto status = sources.command ? sources.command->exit_status() : std::nullopt;
    if (std::exchange(watching, sources.command && !status) && status) {
      if (signals.saw_ctrl_c()) return;
      log(LogLevel::info, fmt::format("{} exited with status {}. A recording in progress can still "
                                      "be stopped; Ctrl-C ends the server.",
                                      options.sources.command.front(), *status));
    }
  }
}

}  // namespace

int open_files(const ServeOptions& options) {
  ServeOptions opening = options;
  opening.open = opening.server.lists_files = true;

  return serve(opening);
}

int serve(const ServeOptions& options) {
  std::atomic<bool> has_lost_recordings = false;
  http::ServerOptions server_options = options.server;
  server_options.archive.on_never_saved = [&] { has_lost_recordings = true; };
  serve_until_signal(options, std::move(server_options));
  return has_lost_recordings ? 1 : 0;
}

}  // namespace stackwire::cli
