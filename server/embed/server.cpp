#include <stackwire/server.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/query/fibers.h"
#include "server/embed/sources.h"
#include "server/http/server.h"

namespace stackwire {

/// The service and its listener: the same two parts that `stackwire serve` runs.
struct embed::RunningServer {
  Service service;
  std::optional<http::HttpServer> listener;
  pid_t owner = getpid();
};

namespace {

Log log_through(std::function<void(Server::Severity, std::string_view)> callback) {
  static_assert(index_of(Server::Severity::error) == index_of(LogLevel::error));
  return [callback = std::move(callback)](LogLevel level, std::string_view line) {
    try {
      if (callback) callback(static_cast<Server::Severity>(level), printable(line));
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere else to report it.
    }
  };
}

Target self_target(Service& service) {
  const auto files = std::make_shared<SourceFiles>(std::vector<std::string>());
  service.find_source = [files](const std::string& url, const std::string& /*build_id*/) {
    return files->find(url, SourceFiles::Advice::none);
  };
  return live_target(embed::self_source(embed::choose_self_sampler(service.log), files));
}

}  // namespace

Server::Server(const Options& options) : running_(std::make_unique<embed::RunningServer>()) {
  if (options.runtimes.empty() && !options.native) {
    throw Error("there is nothing to serve: give the options a runtime, or set native");
  }
  Service& service = running_->service;
  service.log = log_through(options.log);
  if (options.by_fiber) service.refine = by_fiber;
  http::ServerOptions listening{options.host, options.port};
  // The caller of a set-user-ID program must not get to choose its token.
  if (const char* token = secure_getenv("STACKWIRE_TOKEN")) listening.access.token = token;
  embed::run_on_own_thread([&] {
    std::vector<Target> targets;
    for (const RuntimeSampler& runtime : options.runtimes) {
      if (runtime.sink == nullptr || !runtime.start || !runtime.stop) {
        throw Error("a runtime's sampler needs all of sink, start and stop");
      }
      targets.push_back(live_target(embed::runtime_source(runtime, runtime.sink->store_)));
    }
    if (options.native) targets.push_back(self_target(service));
    service.targets = with_all_sources(std::move(targets));
    running_->listener.emplace(service, listening);
  });
}

Server::~Server() {
  // A forked child has none of the threads that would have to be joined, and shares its sockets
  // with the parent, which still serves.
  if (running_ && running_->owner != getpid()) std::ignore = running_.release();
}

std::string Server::devtools_url() const {
  return running_->listener->panel_url(running_->service.targets.front());
}

std::string Server::websocket_url() const { return running_->listener->browser_url(); }

std::string Server::page_url() const { return running_->listener->page_url(); }

}  // namespace stackwire
