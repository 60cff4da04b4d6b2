#include <fmt/format.h>

#include <algorithm>

#include "server/http/api/backend.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

struct Endpoint {
  std::string_view method;
  /// `*` stands for an id.
  std::string_view path;
  Reply (*handle)(Call&);
};

constexpr std::array kEndpoints = {
    Endpoint{"GET", "/api/server", describe_server},
    Endpoint{"GET", "/api/targets", list_targets},
    Endpoint{"POST", "/api/targets/*/start", start_target},
    Endpoint{"POST", "/api/targets/*/stop", stop_target},
    Endpoint{"POST", "/api/targets/*/snapshot", snapshot_target},
    Endpoint{"POST", "/api/targets/*/record", record_target},
    Endpoint{"GET", "/api/recordings", list_recordings},
    Endpoint{"POST", "/api/recordings", upload_recording},
    Endpoint{"GET", "/api/recordings/*", get_recording},
    Endpoint{"DELETE", "/api/recordings/*", delete_recording},
    Endpoint{"GET", "/api/recordings/*/download", download_recording},
    Endpoint{"GET", "/api/recordings/*/report", view_report},
    Endpoint{"GET", "/api/recordings/*/diff", view_diff},
    Endpoint{"GET", "/api/recordings/*/flame", view_flame},
    Endpoint{"GET", "/debug/pprof/profile", scrape_pprof},
};

/// The id in the path, which is empty if the pattern has none. Nothing if it does not match.
std::optional<std::string_view> match_path(std::string_view pattern, std::string_view path) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return pattern == path ? std::optional<std::string_view>("") : std::nullopt;
  }
  if (!path.starts_with(pattern.substr(0, star))) return std::nullopt;
  const std::size_t end = std::min(path.find('/', star), path.size());
  if (path.substr(end) != pattern.substr(star + 1)) return std::nullopt;
  return path.substr(star, end - star);
}

std::string checked_perfetto_url(const std::string& url) {
  if (url.starts_with("https://") || url.starts_with("http://")) return url;
  throw Error(
      fmt::format("cannot use '{}' as Perfetto's address: it must start with http:// or "
                  "https://",
                  url));
}

}  // namespace

Backend::Backend(const Service& served, const ServerOptions& options)
    : service(served),
      perfetto_url(checked_perfetto_url(options.perfetto_url)),
      archive(options.archive, served.log),
      recorder(served, archive) {}

bool is_upload(const Request& request) {
  return request.method == "POST" && request.path == "/api/recordings";
}

Reply answer(Backend& backend, Request& request, std::string_view address) {
  const std::string_view method = request.only_reads() ? "GET" : std::string_view(request.method);
  std::vector<std::string_view> other_methods;
  for (const Endpoint& endpoint : kEndpoints) {
    const std::optional<std::string_view> id = match_path(endpoint.path, request.path);
    if (!id) continue;
    Call call{backend, request, address, *id};
    if (endpoint.method == method) return endpoint.handle(call);
    other_methods.push_back(endpoint.method);
  }
  if (other_methods.empty()) throw Failure(404, "Nothing is served at " + request.path + '.');
  Response refusal = error_response(
      request, 405, fmt::format("This path takes {}.", fmt::join(other_methods, " or ")));
  refusal.headers.emplace_back("Allow", fmt::to_string(fmt::join(other_methods, ", ")));
  return refusal;
}

}  // namespace stackwire::http::api
