#include "server/http/exchange/exchange.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include <boost/url/url_view.hpp>

#include "profile/base/url.h"
#include "profile/render/json_writer.h"

namespace stackwire::http {

bool Request::is_under(std::string_view folder) const {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

Request parse_request(std::string method, std::string_view target) {
  Request request{.method = std::move(method)};
  const std::optional<boost::urls::url> url = parse_url(target);
  if (!url) {
    request.path = target;  // No route has such a path.
    return request;
  }
  std::string_view path = url->encoded_path();
  if (path.starts_with(kTokenPrefix)) {
    const std::size_t end = std::min(path.find('/', kTokenPrefix.size()), path.size());
    request.token = path.substr(kTokenPrefix.size(), end - kTokenPrefix.size());
    path.remove_prefix(end);
  }
  if (path.ends_with('/')) path.remove_suffix(1);  // Playwright asks for /json/version/.
  request.path = path;
  boost::urls::encoding_opts as_in_a_form;
  as_in_a_form.space_as_plus = true;
  for (const auto& parameter : boost::urls::url_view(*url).encoded_params()) {
    request.query.emplace(parameter.key.decode(as_in_a_form), parameter.value.decode(as_in_a_form));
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
    return json_response(json_text({{"error", message}}) + '\n', status);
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
