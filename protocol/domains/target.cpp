// https://chromedevtools.github.io/devtools-protocol/tot/Target/
// The browser connection shows each target as a page. Only the `flatten` mode is served, in which a
// message names its session with `sessionId`.
#include <fmt/core.h>

#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace target {
namespace {

constexpr std::size_t kMaxSessions = 1000;
constexpr std::string_view kBrowserId = "browser";

/// The `TargetInfo` of a page, or of the browser if `page` is null.
Json info_of(const Target* page) {
  Json info = {{"targetId", kBrowserId}, {"type", "browser"},       {"title", ""}, {"url", ""},
               {"attached", true},       {"canAccessOpener", false}};
  if (page != nullptr) {
    info.update({{"targetId", page->id},
                 {"type", "page"},
                 {"title", page->info().title},
                 {"url", "about:blank"},
                 {"browserContextId", "default"}});
  }
  return info;
}

const Target* page_with_id(const MethodCall& call, const std::string& id) {
  const Target* page = call.client.service.find(id);
  if (page == nullptr && id != kBrowserId) {
    throw ProtocolError(ErrorCode::invalid_params, "No target with given id found");
  }
  return page;
}

ResultText attach(MethodCall& call, const Target* page) {
  if (call.client.sessions.size() > kMaxSessions) {
    throw ProtocolError(ErrorCode::server_error,
                        fmt::format("A connection can have at most {} sessions.", kMaxSessions));
  }
  const std::string id = random_id();
  const Target* recorded = page != nullptr ? page : &call.client.service.targets.front();
  call.client.sessions.emplace(id, Session{id, recorded, page == nullptr});
  call.emit("Target.attachedToTarget",
            {{"sessionId", id}, {"targetInfo", info_of(page)}, {"waitingForDebugger", false}});
  return to_text({{"sessionId", id}});
}

ResultText attach_to_target(MethodCall& call) {
  return attach(call, page_with_id(call, call.params.required(&Params::text, "targetId")));
}

ResultText attach_to_browser_target(MethodCall& call) { return attach(call, nullptr); }

ResultText detach_from_target(MethodCall& call) {
  const std::string id = call.params.required(&Params::text, "sessionId");
  const auto detached = call.client.sessions.find(id);
  if (id.empty() || id == call.session.id || detached == call.client.sessions.end()) {
    throw ProtocolError(ErrorCode::invalid_params, "No session with given id");
  }
  std::vector<std::shared_ptr<Recording>> recordings;
  detached->second.give_up_recordings(recordings);
  call.client.sessions.erase(detached);
  call.emit("Target.detachedFromTarget", {{"sessionId", id}});
  return call.defer(abandon(call.client.service, std::move(recordings)));
}

ResultText set_discover_targets(MethodCall& call) {
  const bool discover = call.params.required(&Params::flag, "discover");
  if (!std::exchange(call.client.discovers_targets, discover) && discover) {
    call.emit("Target.targetCreated", {{"targetInfo", info_of(nullptr)}});
    for (const Target& page : call.client.service.targets) {
      call.emit("Target.targetCreated", {{"targetInfo", info_of(&page)}});
    }
  }
  return kDone;
}

ResultText set_auto_attach(MethodCall& call) {
  const bool wanted = call.params.required(&Params::flag, "autoAttach");
  // Only the connection's own session attaches to pages. A page here has no frames or workers.
  if (wanted && call.session.id.empty() && !std::exchange(call.client.attaches_targets, true)) {
    for (const Target& page : call.client.service.targets) attach(call, &page);
  }
  return kDone;
}

ResultText get_targets(MethodCall& call) {
  Json infos = Json::array();
  for (const Target& page : call.client.service.targets) infos.push_back(info_of(&page));
  return to_text({{"targetInfos", infos}});
}

ResultText get_target_info(MethodCall& call) {
  const Target* own = call.session.is_browser ? nullptr : call.session.target;
  const std::optional<std::string> id = call.params.text("targetId");
  return to_text({{"targetInfo", info_of(id ? page_with_id(call, *id) : own)}});
}

ResultText get_browser_contexts(MethodCall& /*call*/) {
  return to_text({{"browserContextIds", Json::array()}});
}

constexpr std::array kMethods = {Method{"attachToBrowserTarget", attach_to_browser_target},
                                 Method{"attachToTarget", attach_to_target},
                                 Method{"detachFromTarget", detach_from_target},
                                 Method{"getBrowserContexts", get_browser_contexts},
                                 Method{"getTargetInfo", get_target_info},
                                 Method{"getTargets", get_targets},
                                 Method{"setAutoAttach", set_auto_attach},
                                 Method{"setDiscoverTargets", set_discover_targets}};
constexpr std::array<std::string_view, 3> kEvents = {"attachedToTarget", "detachedFromTarget",
                                                     "targetCreated"};

}  // namespace
}  // namespace target

constinit const Domain kTargetDomain{"Target", target::kMethods, target::kEvents,
                                     ServedOn::browser};

}  // namespace stackwire::cdp
