// The browser connection shows each target as a page. Sessions are flat.
#include <fmt/core.h>

#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace target {
namespace {

constexpr std::size_t kMaxSessions = 1000;
constexpr std::string_view kBrowserId = "browser";

/// Null stands for the browser.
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

const Target* page_with_id(const Call& call, const std::string& id) {
  const Target* page = call.client.service.find(id);
  if (page == nullptr && id != kBrowserId) {
    throw Refusal(Code::invalid_params, "No target with given id found");
  }
  return page;
}

Result attach(Call& call, const Target* page) {
  if (call.client.sessions.size() > kMaxSessions) {
    throw Refusal(Code::server_error,
                  fmt::format("A connection has at most {} sessions.", kMaxSessions));
  }
  const std::string id = random_id();
  const Target* recorded = page != nullptr ? page : &call.client.service.targets.front();
  call.client.sessions.emplace(id, Session{id, recorded, page == nullptr});
  call.emit("Target.attachedToTarget",
            {{"sessionId", id}, {"targetInfo", info_of(page)}, {"waitingForDebugger", false}});
  return to_text({{"sessionId", id}});
}

Result attach_to_target(Call& call) {
  return attach(call, page_with_id(call, call.params.required(&Params::text, "targetId")));
}

Result attach_to_browser_target(Call& call) { return attach(call, nullptr); }

Result detach_from_target(Call& call) {
  const std::string id = call.params.required(&Params::text, "sessionId");
  if (id.empty() || id == call.session.id || call.client.sessions.erase(id) == 0) {
    throw Refusal(Code::invalid_params, "No session with given id");
  }
  call.emit("Target.detachedFromTarget", {{"sessionId", id}});
  return kDone;
}

Result set_discover_targets(Call& call) {
  const bool discover = call.params.required(&Params::flag, "discover");
  if (!std::exchange(call.client.discovers_targets, discover) && discover) {
    call.emit("Target.targetCreated", {{"targetInfo", info_of(nullptr)}});
    for (const Target& page : call.client.service.targets) {
      call.emit("Target.targetCreated", {{"targetInfo", info_of(&page)}});
    }
  }
  return kDone;
}

Result set_auto_attach(Call& call) {
  const bool wanted = call.params.required(&Params::flag, "autoAttach");
  // A page has nothing below it to attach to.
  if (wanted && call.session.id.empty() && !std::exchange(call.client.attaches_targets, true)) {
    for (const Target& page : call.client.service.targets) attach(call, &page);
  }
  return kDone;
}

Result get_targets(Call& call) {
  Json infos = Json::array();
  for (const Target& page : call.client.service.targets) infos.push_back(info_of(&page));
  return to_text({{"targetInfos", infos}});
}

Result get_target_info(Call& call) {
  const Target* own = call.session.is_browser ? nullptr : call.session.target;
  const std::optional<std::string> id = call.params.text("targetId");
  return to_text({{"targetInfo", info_of(id ? page_with_id(call, *id) : own)}});
}

Result get_browser_contexts(Call& /*call*/) { return R"({"browserContextIds":[]})"; }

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

constinit const Domain kTargetDomain{"Target", target::kMethods, target::kEvents, true};

}  // namespace stackwire::cdp
