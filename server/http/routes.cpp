#include "server/http/routes.h"

#include <fmt/core.h>

#include "protocol/connection.h"
#include "protocol/message.h"
#include "server/http/guards.h"

namespace stackwire::http {
namespace {

constexpr std::string_view kPagePrefix = "/devtools/page/";

Response json_response(std::string body) {
  return {.body = std::move(body), .content_type = "application/json; charset=UTF-8"};
}

std::string page_address(std::string_view address, const Target& target) {
  return fmt::format("{}{}{}", address, kPagePrefix, target.id);
}

}  // namespace

std::string panel_url(std::string_view address, const Target& target) {
  // inspector.html would fill the window with an empty screencast.
  return "devtools://devtools/bundled/devtools_app.html?panel=timeline&ws=" +
         page_address(address, target);
}

std::string Routes::browser_url(std::string_view address) const {
  return fmt::format("ws://{}{}", address, browser_path_);
}

std::variant<Response, Upgrade> Routes::route(const Request& request) const {
  if (auto refusal = refusal_of(request)) return std::move(*refusal);
  if (request.upgrade) return route_upgrade(request);
  if (request.method != "GET" && request.method != "HEAD") {
    return Response{405, "Only GET is served here."};
  }
  // Through a tunnel or a mapped port, only the client knows the address that reaches this server.
  const std::string address = request.host.value_or(address_);
  if (request.path == "/json" || request.path == "/json/list") return list(address);
  if (request.path == "/json/version") return version(address);
  if (request.path == "/json/protocol") return json_response(cdp::describe_protocol());
  if (request.path.empty()) return welcome(address);
  return Response{404, "Nothing is served at this path. /json/list has the targets."};
}

std::variant<Response, Upgrade> Routes::route_upgrade(const Request& request) const {
  if (request.path == browser_path_) return Upgrade{};
  if (!request.path.starts_with(kPagePrefix)) {
    return Response{404, "There is no websocket at this path. /json/list has the targets."};
  }
  const std::string id = request.path.substr(kPagePrefix.size());
  if (const Target* target = service_.find(id)) return Upgrade{target};
  return Response{500, "No such target id: " + id};
}

Response Routes::version(std::string_view address) const {
  return json_response(cdp::to_text({{"Browser", cdp::kProduct},
                                     {"Protocol-Version", cdp::kProtocolVersion},
                                     {"User-Agent", cdp::kProduct},
                                     {"webSocketDebuggerUrl", browser_url(address)}}));
}

Response Routes::list(std::string_view address) const {
  cdp::Json targets = cdp::Json::array();
  for (const Target& target : service_.targets) {
    const SourceInfo info = target.info();
    // Only a "page" is recorded through Tracing, with all its threads.
    targets.push_back({{"id", target.id},
                       {"type", "page"},
                       {"title", info.title},
                       {"description", info.runtime},
                       {"url", info.url},
                       {"webSocketDebuggerUrl", "ws://" + page_address(address, target)},
                       {"devtoolsFrontendUrl", panel_url(address, target)}});
  }
  return json_response(cdp::to_text(targets));
}

Response Routes::welcome(std::string_view address) const {
  std::string text = "stackwire is running. Paste an address into Chrome and press Record.\n";
  for (const Target& target : service_.targets) {
    text += fmt::format("\n{}\n{}\n", target.info().title, panel_url(address, target));
  }
  return {.body = std::move(text)};
}

}  // namespace stackwire::http
