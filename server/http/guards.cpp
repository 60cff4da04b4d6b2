#include "server/http/guards.h"

#include <arpa/inet.h>
#include <strings.h>

namespace stackwire::http {
namespace {

/// An IP address or localhost, with a port or without.
bool names_no_site(std::string_view host) {
  if (const std::size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    if (host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos) return false;
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name(bracketed ? host.substr(1, host.size() - 2) : host);
  in6_addr address{};
  return inet_pton(bracketed ? AF_INET6 : AF_INET, name.c_str(), &address) == 1 ||
         (!bracketed && strcasecmp(name.c_str(), "localhost") == 0);
}

}  // namespace

std::optional<Response> refusal_of(const Request& request) {
  if (request.host && !names_no_site(*request.host)) {
    return Response{500, "Host header is specified and is not an IP address or localhost."};
  }
  const bool only_reads = !request.upgrade && (request.method == "GET" || request.method == "HEAD");
  if (only_reads || !request.origin || request.origin == "devtools://devtools") return std::nullopt;
  return Response{403, "Rejected an incoming connection from the " + *request.origin + " origin."};
}

}  // namespace stackwire::http
