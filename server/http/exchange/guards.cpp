#include "server/http/exchange/guards.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

namespace stackwire::http {
namespace {

constexpr std::size_t kMinTokenBytes = 16;
constexpr std::size_t kMaxTokenBytes = 256;

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || punctuation.find(c) != std::string_view::npos;
  });
}

std::string_view without_port(std::string_view host) {
  const std::size_t last = host.find_last_not_of("0123456789");
  return last != std::string_view::npos && host[last] == ':' ? host.substr(0, last) : host;
}

bool is_known_host(const std::string& header, const Access& access) {
  const std::string host = lower_case(std::string(without_port(header)));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name = bracketed ? host.substr(1, host.size() - 2) : host;
  in6_addr address{};
  return inet_pton(bracketed ? AF_INET6 : AF_INET, name.c_str(), &address) == 1 ||
         host == "localhost" || std::ranges::count(access.hosts, host) > 0;
}

/// Takes the same time wherever the first difference is.
bool is_token(std::string_view given, std::string_view token) {
  std::size_t difference = given.size() ^ token.size();
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ token[i % token.size()]);
  }
  return difference == 0;
}

bool is_listed_origin(const Request& request, const Access& access) {
  return request.origin && std::ranges::count(access.origins, *request.origin) > 0;
}

bool is_from_another_site(const Request& request, const Access& access) {
  if (!request.origin) {
    const bool opens_the_page = request.path.empty() && request.only_reads();
    return !opens_the_page &&
           (request.fetch_site == "cross-site" || request.fetch_site == "same-site");
  }
  // Behind a proxy that adds TLS, the page's own origin is https.
  const bool own = request.host && (request.origin == "http://" + *request.host ||
                                    request.origin == "https://" + *request.host);
  return !own && request.origin != "devtools://devtools" && !is_listed_origin(request, access);
}

Response host_refusal(const Request& request) {
  if (request.upgrade || request.is_under("/json")) {  // CDP clients know Chrome's words.
    return {500, "Host header is specified and is not an IP address or localhost."};
  }
  return error_response(request, 403,
                        "This host name is not allowed. Use an IP address or localhost, or start "
                        "the server with --allow-host NAME.");
}

Response token_refusal(const Request& request) {
  Response response = error_response(
      request, 401,
      "The token is missing or wrong. Start the path with /token/TOKEN, as in the address that "
      "the server printed, or send Authorization: Bearer TOKEN.");
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace

Access checked(Access access) {
  const std::optional<std::string>& token = access.token;
  if (token && token->empty()) {
    throw Error(
        "the token is empty, as from a variable that is not set. To serve without one, leave out "
        "--token and unset STACKWIRE_TOKEN.");
  }
  if (token && (token->size() < kMinTokenBytes || token->size() > kMaxTokenBytes ||
                !has_only(*token, "-._~"))) {
    throw Error(
        fmt::format("a token has {} to {} characters, each a letter, a digit or one of -._~",
                    kMinTokenBytes, kMaxTokenBytes));
  }
  for (std::string& host : access.hosts) {
    if (without_port(host).empty() || !has_only(without_port(host), "-._")) {
      throw Error(fmt::format("cannot allow the host '{}': expected a name such as box.lan", host));
    }
    host = lower_case(std::string(without_port(host)));
  }
  for (std::string& origin : access.origins) {
    if (origin.ends_with('/')) origin.pop_back();
    const std::size_t scheme = origin.find("://");
    if (scheme == std::string::npos || !has_only(origin.substr(scheme + 3), "-._:[]")) {
      throw Error(
          fmt::format("cannot allow the origin '{}': expected SCHEME://HOST[:PORT]", origin));
    }
    origin = lower_case(origin);
  }
  return access;
}

std::optional<Response> refusal_of(const Request& request, const Access& access) {
  if (request.host && !is_known_host(*request.host, access)) return host_refusal(request);
  if (is_from_another_site(request, access)) {
    return error_response(request, 403,
                          request.origin
                              ? fmt::format("Rejected an incoming connection from the {} "
                                            "origin. --allow-origin would allow it.",
                                            *request.origin)
                              : "Rejected a request from another site's page.");
  }
  if (access.token && !is_token(request.token.value_or(""), *access.token)) {
    return token_refusal(request);
  }
  return std::nullopt;
}

void share_with_origin(Response& response, const Request& request, const Access& access) {
  if (!is_listed_origin(request, access)) return;
  response.headers.insert(response.headers.end(),
                          {{"Access-Control-Allow-Origin", *request.origin},
                           {"Access-Control-Allow-Methods", "GET, POST, DELETE"},
                           {"Access-Control-Allow-Headers", "Content-Type"},
                           {"Access-Control-Expose-Headers", "Content-Disposition"}});
}

}  // namespace stackwire::http
