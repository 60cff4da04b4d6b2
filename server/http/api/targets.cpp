#include <fmt/core.h>

#include <algorithm>

#include "profile/base/scanning.h"
#include "profile/formats/pprof/go_heap.h"
#include "profile/model/copy.h"
#include "protocol/session/message.h"
#include "server/http/api/call.h"
#include "server/http/api/discovery.h"

namespace stackwire::http::api {
namespace {

using std::chrono::seconds;

constexpr std::int64_t kMaxSeconds = 3600;

AskedInterval requested_interval(const Call& call) {
  const auto rate = call.number<std::int64_t>("rate", 1, kMaxRate);
  return rate ? Duration(seconds(1)) / *rate : call.backend.service.interval;
}

/// The live sources that a recording of the target samples.
std::vector<const Source*> sources_of(const Call& call, const Target& target) {
  std::vector<const Source*> sources;
  for (const Target& other : call.backend.service.targets) {
    if (other.live && (target.all_sources || &other == &target)) {
      sources.push_back(&other.live->source());
    }
  }
  return sources;
}

bool is_files_only(const Call& call, const Target& target) {
  return !target.files.empty() && sources_of(call, target).empty();
}

/// A target with several sources has the best of their states, in the order of `kStates`.
std::string_view state_of(const Call& call, const Target& target) {
  if (is_files_only(call, target)) return "file";
  const std::vector<const Source*> sources = sources_of(call, target);
  constexpr std::array<std::string_view, 5> kStates = {"attached", "awaited", "refused", "gone",
                                                       "ended"};
  std::size_t state = sources.empty() ? index_of(Presence::awaited) : kStates.size() - 1;
  for (const Source* source : sources) {
    if (!source->ended()) state = std::min(state, index_of(source->presence()));
  }
  return kStates.at(state);
}

cdp::Json target_json(const Call& call, const Target& target) {
  const SourceInfo info = target.info();
  cdp::Json recording;
  if (const auto progress = call.backend.recorder.activity(target)) {
    recording = {{"elapsed_us", to_microseconds(progress->elapsed)},
                 {"samples", progress->samples},
                 {"rate", rate_of(progress->interval.value_or(info.usual_interval))}};
  }
  return {{"id", target.id},
          {"title", info.title},
          {"url", info.url},
          {"runtime", info.runtime},
          {"state", state_of(call, target)},
          {"recording", std::move(recording)},
          {"stopping", call.backend.recorder.is_stopping(target)},
          {"last_kept", call.backend.recorder.last_kept(target)},
          {"devtools_url", panel_url(call.address, target)},
          {"websocket_url", websocket_url(call.address, target)}};
}

/// Records for `length`, and answers with what `deliver` makes of the profile.
Reply record_for(const Call& call, const Target& target, Duration length, Recorder::Deliver deliver,
                 Purpose purpose = Purpose::any) {
  return call.backend.recorder.record_for(target, requested_interval(call),
                                          is_files_only(call, target) ? Duration{} : length,
                                          std::move(deliver), purpose);
}

/// As in Go's https://pkg.go.dev/net/http/pprof#Profile, anything but a positive whole number
/// means 30.
seconds pprof_length(const Call& call) {
  const auto count = parse_number<std::int64_t>(call.text("seconds").value_or("")).value_or(0);
  if (count <= 0) return seconds(30);
  if (count > kMaxSeconds)
    throw Failure(400, fmt::format("seconds must be at most {}.", kMaxSeconds));
  return seconds(count);
}

Response pprof_response(const std::shared_ptr<const Profile>& profile) {
  return {.content_type = "application/octet-stream",
          .headers = {{"Content-Disposition", R"(attachment; filename="profile")"}},
          .stream = output_format("pprof").write(*profile).holding(profile)};
}

/// With this header, pprof shows the body as the reason: see `serveError` in Go's net/http/pprof.
Response pprof_refusal(unsigned status, std::string reason) {
  return {status, std::move(reason) + '\n', "text/plain; charset=utf-8", {{"X-Go-Pprof", "1"}}};
}

/// A profile store such as Parca files a profile under its `time_nanos`, which is Unix time.
std::shared_ptr<const Profile> on_wall_clock(const Profile& profile,
                                             std::optional<TimeRange> part) {
  const Duration now = std::chrono::system_clock::now().time_since_epoch();
  ProfileBuilder builder(Clock::wall);
  copy_into(
      builder, profile,
      {.window = part, .shift = now - profile.end().time_since_epoch(), .processes_apart = true});
  return std::make_shared<const Profile>(std::move(builder).finish());
}

}  // namespace

Reply list_targets(Call& call) {
  cdp::Json targets = cdp::Json::array();
  for (const Target& target : call.backend.service.targets) {
    targets.push_back(target_json(call, target));
  }
  return json_response(cdp::to_text({{"targets", std::move(targets)}}));
}

Reply start_target(Call& call) {
  const Target& target = call.target(call.id);
  return call.backend.recorder.start(target, requested_interval(call), [call, &target] {
    return json_response(cdp::to_text(target_json(call, target)));
  });
}

Reply stop_target(Call& call) {
  return call.backend.recorder.stop(call.target(call.id), [wording = call.backend.service.wording](
                                                              const RecordingSummary& summary) {
    return created(summary, wording);
  });
}

Reply snapshot_target(Call& call) {
  const Target& target = call.target(call.id);
  if (!is_files_only(call, target) && call.backend.service.targets.kept() == Duration{}) {
    throw Failure(409,
                  "There is no history to take a snapshot of. Start the server with --keep 30s.");
  }
  if (const auto kept = call.backend.opened_files.find(target))
    return created(*kept, call.backend.service.wording);
  return record_for(call, target, Duration{},
                    [&backend = call.backend, &target, is_file = is_files_only(call, target)](
                        const auto& profile, bool) {
                      return created(
                          is_file ? backend.opened_files.add(target, profile)
                                  : backend.archive.add(profile, target.info().title, "snapshot"),
                          backend.service.wording);
                    });
}

Reply record_target(Call& call) {
  const Target& target = call.target(call.id);
  const std::optional<double> length = call.number<double>("seconds", 0.001, kMaxSeconds);
  if (!length) throw Failure(400, "Say how long to record, such as ?seconds=5.");
  const auto download = call.text("format") ? std::optional<Download>(call) : std::nullopt;
  return record_for(
      call, target, std::chrono::round<Duration>(std::chrono::duration<double>(*length)),
      [&archive = call.backend.archive, wording = call.backend.service.wording, info = target.info,
       download](const std::shared_ptr<const Profile>& profile, bool cut_short) {
        const RecordingSummary summary =
            archive.add(profile, info().title, cut_short ? "abandoned" : "http");
        return download ? download->of(profile, summary) : created(summary, wording);
      });
}

Reply list_pprof_profiles(Call& /*call*/) {
  return Response{.body =
                      "Types of profiles available:\nprofile\tCPU time, for ?seconds=N\n"
                      "heap\tLive bytes, or their change in ?seconds=N\n"
                      "allocs\tAllocated bytes, since the start or in ?seconds=N\n"};
}

// Scrapers also ask for goroutine, block and mutex.
Reply decline_pprof_profile(Call& /*call*/) { return pprof_refusal(404, "Unknown profile"); }

// A scrape is not archived, because scrapes come every few seconds and would evict users'
// recordings.
Reply scrape_pprof(Call& call) {
  const Target& target = call.target(call.text("target").value_or("default"));
  const seconds length = pprof_length(call);
  // With --keep a recording includes history, which the previous scrape has already returned.
  const bool has_past =
      !is_files_only(call, target) && call.backend.service.targets.kept() > Duration{};
  const Timestamp begun = monotonic_now();
  return record_for(call, target, length, [=](const std::shared_ptr<const Profile>& profile, bool) {
    // The history of a program that has exited ends before the scrape begins, and is left out too.
    const TimeRange asked{std::max({profile->start(), profile->end() - length, begun}),
                          std::max(profile->end(), begun)};
    return pprof_response(on_wall_clock(*profile, has_past ? std::optional(asked) : std::nullopt));
  });
}

Reply scrape_heap(Call& call) {
  const Target& target = call.target(call.text("target").value_or("default"));
  const std::optional<std::string> asked = call.text("seconds");
  if (asked && parse_number<std::int64_t>(*asked).value_or(0) <= 0)
    return pprof_refusal(400, R"(invalid value for "seconds" - must be a positive integer)");
  pprof::HeapQuestion question{.default_metric = call.request.path.ends_with("allocs")
                                                     ? kAllocSpaceMetric
                                                     : kInuseSpaceMetric,
                               .counts_leaks = is_files_only(call, target)};
  if (asked && !question.counts_leaks) {
    const Timestamp now = monotonic_now();
    question.time = {now, now + pprof_length(call)};
  }
  const bool samples_memory = call.backend.service.samples_memory;
  if (!samples_memory && !asked && !question.counts_leaks) {
    return pprof_refusal(404,
                         "Allocations are sampled only with --memory. Without it, ?seconds=N shows "
                         "the growth of resident memory.");
  }
  const auto deliver = [question](const std::shared_ptr<const Profile>& recorded, bool) {
    std::optional<Profile> heap =
        pprof::go_heap_profile(*recorded, question, std::chrono::system_clock::now());
    return heap ? pprof_response(std::make_shared<const Profile>(std::move(*heap)))
                : pprof_refusal(404, "This target has no memory samples.");
  };
  return record_for(call, target, question.time.value_or(TimeRange{}).length(), deliver,
                    samples_memory ? Purpose::memory_totals : Purpose::memory);
}

}  // namespace stackwire::http::api
