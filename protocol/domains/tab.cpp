// The Target methods that make the "inspect" link of chrome://inspect open a full DevTools window.
//
// For a page, DevTools gives most of its window to a screencast. It makes that pane only for a page
// that is the primary one when it attaches. So a target is listed as a tab, whose page attaches as
// a prerendered one and is then activated.
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace tab {
namespace {

Json page_info(const Target& target, const std::string& id) {
  const SourceInfo source = target.info();
  return {{"targetId", id},    {"type", "page"},   {"title", source.title},
          {"url", source.url}, {"attached", true}, {"canAccessOpener", false}};
}

std::string attach_page(MethodCall& call, const Json& info, bool is_placeholder) {
  std::string id = random_id();
  call.client.sessions.emplace(
      id, Session{.id = id, .target = call.session.target, .is_placeholder = is_placeholder});
  call.emit("Target.attachedToTarget",
            {{"sessionId", id}, {"targetInfo", info}, {"waitingForDebugger", false}});
  return id;
}

ResultText set_auto_attach(MethodCall& call) {
  // A front end that treats the connection itself as the page has already enabled Runtime on it.
  const bool is_tab = call.session.id.empty() && !call.client.page.console_session;
  if (!call.params.required(&Params::flag, "autoAttach") || !is_tab ||
      std::exchange(call.client.attaches_targets, true))
    return kDone;
  const Target& target = *call.session.target;

  // DevTools does not finish starting until a primary page has attached, however briefly.
  const std::string placeholder = attach_page(call, page_info(target, "placeholder"), true);
  call.emit("Target.detachedFromTarget", {{"sessionId", placeholder}, {"targetId", "placeholder"}});

  Json prerendered = page_info(target, target.id);
  prerendered["subtype"] = "prerender";
  attach_page(call, prerendered, false);
  call.emit("Target.targetInfoChanged", {{"targetInfo", page_info(target, target.id)}});
  return kDone;
}

constexpr std::array kMethods = {Method{"setAutoAttach", set_auto_attach}};
constexpr std::array<std::string_view, 1> kEvents = {"targetInfoChanged"};

}  // namespace
}  // namespace tab

constinit const Domain kTabDomain{"Target", tab::kMethods, tab::kEvents, ServedOn::page};

}  // namespace stackwire::cdp
