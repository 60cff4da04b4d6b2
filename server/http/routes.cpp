#include "server/http/routes.h"

#include <fmt/core.h>

#include "protocol/connection.h"
#include "server/http/api/backend.h"
#include "server/http/api/discovery.h"
#include "server/http/exchange/guards.h"

namespace stackwire::http {

Routes::Routes(const Service& service, const ServerOptions& options, std::string host)
    : access_(checked(options.access)),
      backend_(service, options),
      host_(std::move(host)),
      accept_runtimes_(options.accept_runtimes),
      has_tls_(!options.tls_certificate.empty()) {}

BaseAddress Routes::address(std::string_view host) const {
  return {
      fmt::format("{}{}{}", host, access_.token ? kTokenPrefix : "", access_.token.value_or("")),
      has_tls_};
}

std::string Routes::browser_url(const BaseAddress& address) const {
  return address.websocket_url(browser_path_);
}

std::variant<Response, Upgrade, Admitted> Routes::admit(const Request& request) const {
  if (auto refusal = refusal_of(request, access_)) return std::move(*refusal);
  if (!request.upgrade) return Admitted{api::is_upload(request)};
  if (request.path == browser_path_) return Upgrade{};
  if (request.path == kRuntimePath) {
    if (accept_runtimes_) return Upgrade{.dials_in = true};
    return Response{403, "Runtimes may not dial in. Start the server with --accept-runtimes."};
  }
  if (!request.path.starts_with(kPagePrefix)) {
    return Response{404, "There is no websocket at this path. /json/list has the targets."};
  }
  const std::string id = request.path.substr(kPagePrefix.size());
  if (const Target* target = backend_.service.find(id)) return Upgrade{target};
  if (const Target* target = backend_.excerpts.find(id)) return Upgrade{target};
  return Response{500, "No such target id: " + id};
}

Reply Routes::answer(Request& request) {
  try {
    return dispatch(request);
  } catch (const std::exception& error) {
    return error_response(request, error);
  }
}

Reply Routes::dispatch(Request& request) {
  if (request.method == "OPTIONS") return Response{204};  // A CORS preflight.
  // Through a tunnel or a mapped port, only the client knows the address that reaches this server.
  const BaseAddress here = address(request.host.value_or(host_));
  if (request.is_under("/api") || request.is_under("/debug/pprof")) {
    return api::answer(backend_, request, here);
  }
  if (!request.only_reads()) return Response{405, "Only GET is served here."};
  if (request.path == "/json" || request.path == "/json/list") {
    return target_list(backend_.service, here);
  }
  if (request.path == "/json/version") return browser_version(browser_url(here));
  if (request.path == "/json/protocol") return json_response(cdp::describe_protocol());
  if (request.path.empty()) return page_response();
  return Response{404, "Nothing is served at this path. /json/list has the targets."};
}

}  // namespace stackwire::http
