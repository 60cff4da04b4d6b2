#include "server/http/exchange/exchange.h"

#include <fmt/core.h>

#include "profile/base/file_url.h"
#include "profile/base/json_text.h"
#include "profile/base/scanning.h"

namespace stackwire::http {
namespace {

std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

}  // namespace

bool Request::is_under(std::string_view folder) const {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

Request parse_request(std::string method, std::string_view target) {
  Request request{.method = std::move(method)};
  std::string_view path = take_until(target, '?');
  if (path.starts_with(kTokenPrefix)) {
    const std::size_t end = std::min(path.find('/', kTokenPrefix.size()), path.size());
    request.token = path.substr(kTokenPrefix.size(), end - kTokenPrefix.size());
    path.remove_prefix(end);
  }
  if (path.ends_with('/')) path.remove_suffix(1);  // Playwright asks for /json/version/.
  request.path = path;
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    std::string name = form_decoded(take_until(value, '='));
    request.query.try_emplace(std::move(name), form_decoded(value));
  }
  return request;
}

BodyLimit body_limit(std::uint64_t bytes) {
  return {bytes, fmt::format("The body is larger than the limit of {} bytes.", bytes)};
}

Response json_response(std::string body, unsigned status) {
  return {status, std::move(body), "application/json; charset=UTF-8"};
}

Response error_response(const Request& request, unsigned status, std::string_view message) {
  if (request.is_under("/api")) {
    return json_response(R"({"error":)" + json_string(message) + "}\n", status);
  }
  Response response{status, std::string(message)};
  // Without this header, go tool pprof shows the status and hides the message.
  if (request.is_under("/debug/pprof")) response.headers.emplace_back("X-Go-Pprof", "1");
  return response;
}

Response error_response(const Request& request, const std::exception& error) {
  const auto* failure = dynamic_cast<const Failure*>(&error);
  return error_response(request, failure != nullptr ? failure->status : 500, error.what());
}

}  // namespace stackwire::http
