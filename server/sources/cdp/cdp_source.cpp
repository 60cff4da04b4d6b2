#include <fmt/core.h>

#include <algorithm>

#include "server/sources/cdp/targets.h"
#include "server/sources/remote/heap_diagnostics.h"
#include "server/sources/remote/remote_source.h"
#include "server/sources/remote/watchdog.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {
namespace {

constexpr Duration kListEvery = std::chrono::seconds(1);

/// The websocket is open only while sampling. An open one keeps Node from exiting, and on Metro
/// takes the place of the developer's own debugger.
class CdpAttachment final : public Attachment {
 public:
  CdpAttachment(Address address, CdpTarget target, ObjectSampling objects, PendingSamples& pending,
                std::shared_ptr<RuntimeScripts> scripts)
      : address_(std::move(address)),
        target_(std::move(target)),
        objects_(objects),
        pending_(pending),
        scripts_(std::move(scripts)) {}

  void start(Duration interval) override {
    const Engine engine = target_.engine();
    if (engine == Engine::chromium || engine == Engine::react_native) {
      if (objects_ != ObjectSampling::none)
        pending_.warn(kObjectsNotSampled, "only Node.js and Deno support that");
      try {
        begin(tracing_session(connect(), target_, pending_), interval);
        return;
      } catch (const Refused&) {
        if (engine == Engine::chromium) throw;
      }
    }
    std::unique_ptr<ClientSocket> connection = connect();
    if (engine != Engine::react_native) {
      watchdog_.emplace(Address{address_.host, address_.port, target_.path, address_.has_tls},
                        nlohmann::json{{"runtime", engine == Engine::deno ? "deno" : "node"}},
                        connection->descriptor());
    }
    begin(profiler_session(std::move(connection), target_, objects_, pending_, *scripts_),
          interval);
  }

  void poll() override { session_->poll(); }
  void flush() override { session_->flush(); }

  void stop() override {
    session_->stop();
    session_.reset();
    watchdog_.reset();
  }

  void stand_by() override {
    if (monotonic_now() - listed_ < kListEvery) return;
    listed_ = monotonic_now();
    if (target_.id.empty()) {
      const ClientSocket still_listening(address_);
    } else if (std::ranges::count(list_targets(address_), target_.id, &CdpTarget::id) == 0) {
      throw Exited();
    }
  }

 private:
  void begin(std::unique_ptr<Attachment> session, Duration interval) {
    session->start(interval);
    session_ = std::move(session);
  }

  [[nodiscard]] std::unique_ptr<ClientSocket> connect() const {
    // Metro, React Native's server, demands a local Origin. Chromium refuses every Origin that
    // --remote-allow-origins does not list.
    const std::string origin = target_.engine() == Engine::react_native
                                   ? fmt::format("http://localhost:{}", address_.port)
                                   : "";
    auto connection = std::make_unique<ClientSocket>(address_);
    if (const std::optional<HttpReply> refusal = connection->upgrade(target_.path, origin)) {
      throw Refused(fmt::format("it has no such target (HTTP {})", refusal->status));
    }
    return connection;
  }

  Address address_;
  CdpTarget target_;
  ObjectSampling objects_;
  PendingSamples& pending_;
  std::shared_ptr<RuntimeScripts> scripts_;
  std::optional<Watchdog> watchdog_;
  std::unique_ptr<Attachment> session_;
  Timestamp listed_ = monotonic_now();
};

/// Looks the websocket up in the server's target list, because its URL alone does not distinguish
/// Deno from Node.js.
CdpTarget target_of_websocket(const Address& address) {
  const ClientSocket listening(address);
  CdpTarget named{.path = address.path};
  if (named.engine() != Engine::node) return named;
  try {
    for (CdpTarget& listed : list_targets(address)) {
      if (listed.path == address.path) return std::move(listed);
    }
  } catch (const Error&) {
    return named;  // Node.js serves no list under --inspect-publish-uid=stderr.
  }
  return named;
}

/// Finds the target to attach to. Once one is chosen, it stays chosen even if others are opened.
CdpTarget find_target(const Address& address, const std::string& choice, std::string& chosen_id) {
  if (address.path != "/") return target_of_websocket(address);
  const std::vector<CdpTarget> targets = list_targets(address);
  const bool still_there = std::ranges::count(targets, chosen_id, &CdpTarget::id) > 0;
  CdpTarget target = choose_target(targets, still_there ? chosen_id : choice);
  chosen_id = target.id;
  return target;
}

}  // namespace

std::unique_ptr<Source> cdp_source(const Address& address, std::string choice,
                                   ObjectSampling objects, std::shared_ptr<RuntimeScripts> scripts,
                                   Log log) {
  RuntimeKind runtime{
      .kind = "cdp",
      .name = "CDP",
      .advice = fmt::format("Start Node.js or Deno with --inspect=127.0.0.1:{0}, Chromium with "
                            "--remote-debugging-port={0}, or Metro with a debug build of the app.",
                            address.port),
      .attach = [address, objects, choice = std::move(choice), scripts = std::move(scripts),
                 chosen_id = std::string()](PendingSamples& pending) mutable {
        const CdpTarget target = find_target(address, choice, chosen_id);
        return AttachedProgram{
            std::make_unique<CdpAttachment>(address, target, objects, pending, scripts),
            target.program()};
      }};
  return remote_source(address, std::move(runtime), std::move(log));
}

}  // namespace stackwire::remote
