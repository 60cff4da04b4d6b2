#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "profile/base/scanning.h"
#include "profile/base/url.h"
#include "server/http/api/backend.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

struct Endpoint {
  std::string_view method;
  /// `*` stands for an id.
  std::string_view path;
  Reply (*handle)(Call&);
  /// Set if the handler is too slow for the quick queue.
  Effort (*effort)(const Call&) = nullptr;
};

constexpr std::uint64_t kMaxUploadBytes = std::uint64_t{1} << 30;

Effort effort_to_view(const Call& call) {
  const Archive& archive = call.backend.archive;
  return std::max(call.is_of_target() ? call.backend.recorder.effort_so_far(call.target(call.id))
                                      : archive.effort_to_read(call.id),
                  archive.effort_to_read(call.text("before").value_or("")));
}

Effort effort_to_upload(const Call& call) {
  constexpr std::size_t kTypicalCompression = 16;
  // An upload is never quick, because even a tiny one can expand until its budget is used up.
  return std::max(Effort::light, effort_for(call.request.body.size() * kTypicalCompression));
}

Effort effort_to_delete(const Call& /*call*/) { return Effort::light; }

constexpr std::array kEndpoints = {
    Endpoint{"GET", "/api/server", describe_server},
    Endpoint{"GET", "/api/targets", list_targets},
    Endpoint{"POST", "/api/targets/*/start", start_target},
    Endpoint{"POST", "/api/targets/*/stop", stop_target},
    Endpoint{"POST", "/api/targets/*/snapshot", snapshot_target},
    Endpoint{"POST", "/api/targets/*/record", record_target},
    Endpoint{"GET", "/api/recordings", list_recordings},
    Endpoint{"POST", "/api/recordings", upload_recording, effort_to_upload},
    Endpoint{"GET", "/api/recordings/*", get_recording},
    Endpoint{"DELETE", "/api/recordings/*", delete_recording, effort_to_delete},
    Endpoint{"GET", "/api/recordings/*/download", download_recording, effort_to_view},
    Endpoint{"POST", "/api/recordings/*/devtools", offer_to_devtools, effort_to_view},

    Endpoint{"GET", "/debug/pprof/profile", scrape_pprof},
    Endpoint{"GET", "/debug/pprof/heap", scrape_heap},
    Endpoint{"GET", "/debug/pprof/allocs", scrape_heap},
    Endpoint{"GET", "/debug/pprof", list_pprof_profiles},
    Endpoint{"GET", "/debug/pprof/*", decline_pprof_profile},
};

/// Each view is served both for an archived recording and for a target's running recording.
constexpr std::array kViews = {
    Endpoint{"GET", "*/report", view_report, effort_to_view},
    Endpoint{"GET", "*/diff", view_diff, effort_to_view},
    Endpoint{"GET", "*/flame", view_flame, effort_to_view},
    Endpoint{"GET", "*/function", view_function, effort_to_view},
    Endpoint{"GET", "*/wait_changes", view_wait_changes, effort_to_view},
    Endpoint{"GET", "*/timeline", view_timeline, effort_to_view},
    Endpoint{"GET", "*/choices", view_choices, effort_to_view},
    Endpoint{"GET", "*/source", view_source, effort_to_view},
};

/// Returns the text that matches the pattern's `*`, which is empty if it has none. Returns nothing
/// if the path does not match.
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
  const std::optional<boost::urls::url> parsed = parse_url(url);
  if (parsed && (parsed->scheme() == "https" || parsed->scheme() == "http")) return url;
  throw Error(
      fmt::format("cannot use '{}' as Perfetto's address: it must start with http:// or "
                  "https://",
                  url));
}

BodyLimit upload_limit_of(const ArchiveOptions& archive) {
  if (archive.memory_bytes >= kMaxUploadBytes) return body_limit(kMaxUploadBytes);
  return {archive.memory_bytes, too_large_to_keep("The upload is", archive)};
}

Reply run(const Endpoint& endpoint, Call call) {
  if (endpoint.effort == nullptr) return endpoint.handle(call);
  return Postponed{.effort = [effort = endpoint.effort(call)] { return effort; },
                   .resume = [call, &endpoint](bool) mutable { return endpoint.handle(call); }};
}

}  // namespace

Backend::Backend(const Service& served, const ServerOptions& options)
    : service(served),
      perfetto_url(checked_perfetto_url(options.perfetto_url)),
      upload_limit(upload_limit_of(options.archive)),
      archive(options.archive, served.log),
      recorder(served, archive) {
  if (!options.lists_files) return;
  // The newest is listed first, so the first file is added last.
  for (const Target& target :
       std::span(served.targets.begin(), served.targets.end()) | std::views::reverse) {
    if (!target.all_sources && target.files.size() == 1)
      opened_files.add(target, target.files.front());
  }
}

bool is_upload(const Request& request) {
  return request.method == "POST" && request.path == "/api/recordings";
}

Reply answer(Backend& backend, Request& request, const BaseAddress& address) {
  const std::string_view method = request.only_reads() ? "GET" : std::string_view(request.method);
  std::vector<std::string_view> other_methods;
  std::string_view below = request.path;
  const bool may_be_view =
      take_prefix(below, "/api/recordings/") || take_prefix(below, "/api/targets/");
  using Table = std::pair<std::span<const Endpoint>, std::string_view>;
  for (const auto& [endpoints, path] :
       {Table(kEndpoints, request.path), Table(kViews, may_be_view ? below : "")}) {
    for (const Endpoint& endpoint : endpoints) {
      const std::optional<std::string_view> id = match_path(endpoint.path, path);
      if (!id) continue;
      if (endpoint.method == method) return run(endpoint, {backend, request, address, *id});
      if (std::ranges::count(other_methods, endpoint.method) == 0)
        other_methods.push_back(endpoint.method);
    }
  }
  if (other_methods.empty()) throw Failure(404, "Nothing is served at " + request.path + '.');
  Response refusal = error_response(
      request, 405, fmt::format("This path takes {}.", fmt::join(other_methods, " or ")));
  refusal.headers.emplace_back("Allow", fmt::to_string(fmt::join(other_methods, ", ")));
  return refusal;
}

}  // namespace stackwire::http::api
