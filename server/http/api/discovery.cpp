#include "server/http/api/discovery.h"

#include <fmt/core.h>

#include "protocol/session/message.h"

namespace stackwire::http {

std::string websocket_url(const BaseAddress& address, const Target& target) {
  return address.websocket_url(std::string(kPagePrefix) + target.id);
}

std::string panel_url(const BaseAddress& address, const Target& target) {
  // Not Chrome's usual inspector.html, which would fill the window with a screencast.
  return fmt::format("devtools://devtools/bundled/devtools_app.html?panel=timeline&{}={}{}{}",
                     address.has_tls ? "wss" : "ws", address.text, kPagePrefix, target.id);
}

Response target_list(const Service& service, const BaseAddress& address) {
  cdp::Json targets = cdp::Json::array();
  for (const Target& target : service.targets) {
    const SourceInfo info = target.info();
    // DevTools records a "tab" through Tracing, with all its threads, and a "node" through
    // Profiler. For a "page", it would give most of its window to a screencast.
    targets.push_back({{"id", target.id},
                       {"type", "tab"},
                       {"title", info.title},
                       {"description", info.runtime},
                       {"url", info.url},
                       {"webSocketDebuggerUrl", websocket_url(address, target)},
                       {"devtoolsFrontendUrl", panel_url(address, target)}});
  }
  return json_response(cdp::to_text(targets));
}

Response browser_version(std::string_view browser_url) {
  return json_response(cdp::to_text({{"Browser", cdp::kProduct},
                                     {"Protocol-Version", cdp::kProtocolVersion},
                                     {"User-Agent", cdp::kProduct},
                                     {"webSocketDebuggerUrl", browser_url}}));
}

}  // namespace stackwire::http
