// https://chromedevtools.github.io/devtools-protocol/v8/Profiler/
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/render/json_writer.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace profiler {
namespace {

ResultText enable(MethodCall& call) {
  call.session.profiler.enabled = true;
  return kDone;
}

// @cdp Profiler.disable: as in V8, the client gets nothing of a recording in progress.
ResultText disable(MethodCall& call) {
  call.session.profiler.enabled = false;
  if (!call.session.profiler.recording) return kDone;
  return call.defer(
      abandon(call.client.service, {std::exchange(call.session.profiler.recording, nullptr)}));
}

ResultText set_sampling_interval(MethodCall& call) {
  constexpr std::int64_t kShortestUs = 1'000'000 / kMaxRate;
  const std::int64_t interval = call.params.required(&Params::integer, "interval");
  if (interval <= 0) call.params.refuse("interval", "a positive value expected");
  if (call.session.profiler.recording) {
    throw ProtocolError(ErrorCode::server_error, "Cannot change sampling interval when profiling.");
  }
  call.session.profiler.interval =
      std::chrono::microseconds(std::clamp<std::int64_t>(interval, kShortestUs, 1'000'000));
  return kDone;
}

// @cdp Profiler.start: as in V8, a repeated start succeeds and changes nothing.
ResultText start(MethodCall& call) {
  ProfilerState& state = call.session.profiler;
  if (!state.enabled) throw ProtocolError(ErrorCode::server_error, "Profiler is not enabled");
  if (state.recording) return kDone;
  return start_recording(call, state.interval ? state.interval : call.client.service.interval,
                         [&state](auto recording) { state.recording = std::move(recording); });
}

ResultText stop(MethodCall& call) {
  const auto recording = std::exchange(call.session.profiler.recording, nullptr);
  if (!recording) throw ProtocolError(ErrorCode::server_error, "No recording profiles found");
  return stop_recording(call, recording, [&call](const std::shared_ptr<const Profile>& profile) {
    offer_scripts(call, *profile);
    const std::string cpuprofile = write_cpuprofile(*fit_to_panel(call, profile)).join();
    return JsonWriter().open_object().key("profile").raw(cpuprofile).finish();
  });
}

constexpr std::array kMethods = {Method{"enable", enable}, Method{"disable", disable},
                                 Method{"setSamplingInterval", set_sampling_interval},
                                 Method{"start", start}, Method{"stop", stop}};

}  // namespace
}  // namespace profiler

constinit const Domain kProfilerDomain{"Profiler", profiler::kMethods};

}  // namespace stackwire::cdp
