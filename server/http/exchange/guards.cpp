#include "server/http/exchange/guards.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/text.h"
#include "profile/base/url.h"

namespace stackwire::http {
namespace {

constexpr std::size_t kMinTokenBytes = 16;
constexpr std::size_t kMaxTokenBytes = 256;

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || punctuation.find(c) != std::string_view::npos;
  });
}

/// HOST[:PORT] as a URL, or nothing if it is anything else.
std::optional<boost::urls::url> parse_host(const std::string& text) {
  if (!has_only(text, "-._:[]")) return std::nullopt;
  std::optional<boost::urls::url> url = parse_url("http://" + lower_case(text));
  return url && !url->encoded_host().empty() ? url : std::nullopt;
}

/// Applies the DNS rebinding check of Chrome's devtools_http_handler.cc, and also accepts the
/// --allow-host names.
bool is_known_host(const std::string& header, const Access& access) {
  using boost::urls::host_type;
  const std::optional<boost::urls::url> url = parse_host(header);
  if (!url) return false;
  return url->host_type() == host_type::ipv4 || url->host_type() == host_type::ipv6 ||
         url->host() == "localhost" || std::ranges::count(access.hosts, url->host()) > 0;
}

/// Takes the same time wherever the first difference is, so that timing does not leak the token.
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
  if (request.upgrade || request.is_under("/json")) {  // Chrome's own status and message.
    return {500, "Host header is specified and is not an IP address or localhost."};
  }
  return error_response(request, 403,
                        "This host name is not allowed. Use an IP address or localhost, or start "
                        "the server with --allow-host NAME.");
}

Response unauthorized(const Request& request, std::string_view message) {
  Response response = error_response(request, 401, message);
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

Response token_refusal(const Request& request) {
  return unauthorized(
      request,
      "The token is missing or wrong. Start the path with /token/TOKEN, as in the address that "
      "the server printed, or send Authorization: Bearer TOKEN.");
}

Response user_refusal(const Request& request) {
  return unauthorized(
      request,
      fmt::format("This connection is from {}. Without a token, only the user who started the "
                  "server and root are let in. Connect as that user, or start the server with a "
                  "token in STACKWIRE_TOKEN, and send it as Authorization: Bearer TOKEN or start "
                  "the path with /token/TOKEN.",
                  request.caller.name));
}

bool redeems_link(const Request& request, const Access& access) {
  return access.link && request.method == "GET" && request.path == access.link->path &&
         request.caller.is_operator && !access.link->is_used.exchange(true);
}

}  // namespace

Access checked(Access access) {
  const std::optional<std::string>& token = access.token;
  if (token && token->empty()) {
    throw Error(
        "the token is empty, perhaps because a variable is not set. To serve without one, leave "
        "out --token and unset STACKWIRE_TOKEN.");
  }
  if (token && (token->size() < kMinTokenBytes || token->size() > kMaxTokenBytes ||
                !has_only(*token, "-._~"))) {
    throw Error(
        fmt::format("a token must have {} to {} characters, each a letter, a digit or one of -._~",
                    kMinTokenBytes, kMaxTokenBytes));
  }
  for (std::string& host : access.hosts) {
    const std::optional<boost::urls::url> url = parse_host(host);
    if (!url) {
      throw Error(fmt::format("cannot allow the host '{}': expected a name such as box.lan", host));
    }
    host = url->host();
  }
  for (std::string& origin : access.origins) {
    if (origin.ends_with('/')) origin.pop_back();
    const std::optional<boost::urls::url> url = parse_url(origin);
    if (!url || url->has_userinfo() || !url->encoded_resource().empty() ||
        !parse_host(url->host())) {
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
  if (!access.token) {
    return request.caller.is_operator ? std::nullopt : std::optional(user_refusal(request));
  }
  if (is_token(request.token.value_or(""), *access.token)) return std::nullopt;
  if (!redeems_link(request, access)) return token_refusal(request);
  return Response{.status = 303,
                  .headers = {{"Location", fmt::format("{}{}/", kTokenPrefix, *access.token)}}};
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
