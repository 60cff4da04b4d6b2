// https://chromedevtools.github.io/devtools-protocol/tot/Tracing/
// The checks and their messages follow Chromium's
// content/browser/devtools/protocol/tracing_handler.cc.
#include <fmt/core.h>
#include <algorithm>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/formats/trace/trace.h"
#include "profile/render/json_writer.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace tracing {
namespace {

constexpr std::size_t kMaxOpenStreams = 32;
constexpr std::size_t kMaxClockSyncMarkers = 10'000;
constexpr std::size_t kMaxSyncIdBytes = 1024;

TracingState& running(MethodCall& call) {
  if (!call.session.tracing) throw ProtocolError(ErrorCode::server_error, "Tracing is not started");
  return *call.session.tracing;
}

/// Refuses what Chrome refuses. The categories are otherwise ignored: every trace has all samples.
void check_configuration(const Params& params) {
  const std::optional<Params> config = params.object("traceConfig");
  const bool has_categories = params.text("categories").has_value();
  const bool has_options = params.text("options").has_value();
  if (!config) return;
  if (has_categories || has_options) {
    throw ProtocolError(
        ErrorCode::invalid_params,
        "Either trace config (preferred), or categories+options should be specified, "
        "but not both.");
  }
  std::ignore = config->texts("includedCategories");
  std::ignore = config->texts("excludedCategories");
}

Duration reporting_interval(const Params& params) {
  constexpr double kShortestMs = 250;  // As in Chrome.
  constexpr double kLongestMs = 86'400'000;
  const double asked = params.number("bufferUsageReportingInterval").value_or(0);
  if (asked <= 0) return {};
  return std::chrono::milliseconds(std::llround(std::clamp(asked, kShortestMs, kLongestMs)));
}

ResultText start(MethodCall& call) {
  const Params& params = call.params;
  const bool as_stream =
      params.choice("transferMode", {"ReportEvents", "ReturnAsStream"}) == "ReturnAsStream";
  const bool compressed = params.choice("streamCompression", {"none", "gzip"}) == "gzip";
  const Duration report_every = reporting_interval(params);
  check_configuration(params);
  if (params.choice("streamFormat", {"json", "proto"}) == "proto") {
    throw ProtocolError(ErrorCode::invalid_params,
                        as_stream
                            ? "Proto format is not supported: stackwire writes JSON traces."
                            : "Proto format is only supported when using stream transfer mode.");
  }
  if (call.session.tracing) {
    throw ProtocolError(ErrorCode::server_error,
                        "Tracing has already been started (possibly in another tab).");
  }
  const std::size_t promised = std::ranges::count_if(call.client.sessions, [](const auto& entry) {
    return entry.second.tracing && entry.second.tracing->as_stream;
  });
  if (as_stream && call.client.streams.size() + promised >= kMaxOpenStreams) {
    throw ProtocolError(
        ErrorCode::server_error,
        fmt::format("{} streams are open, which is the limit. Call IO.close.", kMaxOpenStreams));
  }
  return start_recording(call, call.client.service.interval, [=, &call](auto recording) {
    call.session.tracing = TracingState{std::move(recording), as_stream, compressed, report_every,
                                        monotonic_now() + report_every};
  });
}

/// Generates the trace's events. `addressee` is a copy, because the session may be detached before
/// they are all sent.
OutputGenerator deliver(Session addressee, std::shared_ptr<const Profile> events, Drawing drawing,
                        std::string completion) {
  if (events) {
    for (OutputGenerator batches = devtools_event_batches(*events, drawing);
         const auto batch = batches.next();) {
      JsonWriter params;
      params.open_object().key("value").open_array().raw(*batch);
      co_yield addressee.event("Tracing.dataCollected", params.finish());
    }
  }
  co_yield addressee.event("Tracing.tracingComplete", completion);
}

/// Queues the trace, or opens a stream of it, behind the reply to `Tracing.end`.
void send_trace(MethodCall& call, const TracingState& state,
                const std::shared_ptr<const Profile>& profile) {
  MethodCall on_page{call.client, page_session(call), call.params};
  offer_scripts(on_page, *profile);
  const Effort effort = effort_for(profile->bytes());
  Json completion = {{"dataLossOccurred", !profile->losses.empty()}};
  if (state.as_stream) {
    const auto write = [profile, compressed = state.compressed] {
      OutputGenerator trace = write_devtools_trace(*profile).holding(profile);
      return compressed ? gzip(std::move(trace)) : std::move(trace);
    };
    const std::string handle = random_id();
    call.client.streams.try_emplace(handle, write, state.compressed, effort);
    completion.update({{"stream", handle},
                       {"traceFormat", "json"},
                       {"streamCompression", state.compressed ? "gzip" : "none"}});
  }
  const Drawing drawing =
      call.client.page.console_session ? Drawing::without_warnings : Drawing::all;
  call.afterwards = MessageSeries{
      deliver({.id = call.session.id}, state.as_stream ? nullptr : fit_to_panel(call, profile),
              drawing, to_text(completion)),
      state.as_stream ? Effort::quick : effort};
}

// @cdp Tracing.end: the reply precedes the first data event. DevTools' Performance panel hangs
// unless tracingComplete follows, so a failed source is reported as a loss in the trace, not as an
// error.
ResultText end(MethodCall& call) {
  const TracingState state = std::move(running(call));
  call.session.tracing.reset();
  return stop_recording(call, state.recording, [&call, state](const auto& profile) {
    send_trace(call, state, profile);
    return kDone;
  });
}

ResultText get_categories(MethodCall& /*call*/) {
  return to_text(
      {{"categories", Json::array({"devtools.timeline", "disabled-by-default-devtools.timeline",
                                   "disabled-by-default-v8.cpu_profiler", "stackwire"})}});
}

ResultText record_clock_sync_marker(MethodCall& call) {
  std::string id = call.params.required(&Params::text, "syncId");
  if (id.size() > kMaxSyncIdBytes) {
    call.params.refuse("syncId", fmt::format("at most {} bytes expected", kMaxSyncIdBytes));
  }
  Recording& recording = *running(call).recording;
  if (recording.markers() >= kMaxClockSyncMarkers) {
    throw ProtocolError(
        ErrorCode::server_error,
        fmt::format("A recording can have at most {} markers.", kMaxClockSyncMarkers));
  }
  recording.mark(std::move(id), std::string(kClockSyncTrack));
  return kDone;
}

constexpr std::array kMethods = {Method{"start", start}, Method{"end", end},
                                 Method{"getCategories", get_categories},
                                 Method{"recordClockSyncMarker", record_clock_sync_marker}};
constexpr std::array<std::string_view, 3> kEvents = {"bufferUsage", "dataCollected",
                                                     "tracingComplete"};

}  // namespace
}  // namespace tracing

constinit const Domain kTracingDomain{"Tracing", tracing::kMethods, tracing::kEvents};

std::string buffer_usage_event(const Session& session, std::size_t max_rows) {
  const std::size_t rows = session.tracing->recording->rows();
  const double full = std::min(static_cast<double>(rows) / max_rows, 1.0);
  return session.event("Tracing.bufferUsage",
                       to_text({{"percentFull", full}, {"eventCount", rows}, {"value", full}}));
}

}  // namespace stackwire::cdp
