// The recording steps that the Tracing and Profiler domains share.
#include "profile/base/error.h"
#include "profile/query/downsample.h"
#include "profile/query/time_chart.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace {

/// The sources to restart before the next recording starts. Throws `ProtocolError` if DevTools has
/// asked for throttling or a reload that stackwire cannot provide.
std::vector<std::shared_ptr<Sampler>> sources_to_restart(const MethodCall& call) {
  check_not_throttled(call.client.page);
  if (!call.client.page.is_reloading) return {};
  std::vector<std::shared_ptr<Sampler>> sources = restartable_sources(call);
  if (sources.empty()) {
    throw ProtocolError(ErrorCode::server_error,
                        "stackwire can only restart a program that it has started itself. Press "
                        "Record instead.");
  }
  return sources;
}

/// Shows why a recording cannot start in the Console, because DevTools hides errors of
/// `Profiler.start`.
void report_refusal(const MethodCall& call, std::string_view reason) {
  cancel_reload(call);
  say_in_console(call, "error", reason);
}

}  // namespace

std::vector<std::shared_ptr<Sampler>> restartable_sources(const MethodCall& call) {
  const Target& recorded = *call.session.target;
  std::vector<std::shared_ptr<Sampler>> sources;
  for (const Target& target : call.client.service.targets) {
    if ((recorded.all_sources || &target == &recorded) && target.live &&
        target.live->source().can_restart())
      sources.push_back(target.live);
  }
  return sources;
}

std::shared_ptr<const Profile> fit_to_panel(MethodCall& call,
                                            const std::shared_ptr<const Profile>& whole) {
  const Service& service = call.client.service;
  std::shared_ptr<const Profile> fitted = downsample(*whole, service.max_entries);
  if (fitted) {
    service.log_diagnostics({fitted->diagnostics.back()});
  } else {
    fitted = whole;
  }
  if (call.client.page.console_session) {
    const Selection selection(*fitted);
    for (const Diagnostic& notice : worded(TimeChart(selection).notices(), service.wording))
      say_in_console(call, notice.severity == Severity::note ? "info" : "warning", notice.text);
  }
  return fitted;
}

ResultText start_recording(MethodCall& call, AskedInterval interval,
                           std::function<void(std::shared_ptr<Recording>)> on_started) {
  const Service& service = call.client.service;
  greet(call);  // DevTools has just cleared its Console, as it does at each Record.
  std::vector<std::shared_ptr<Sampler>> restarted;
  try {
    restarted = sources_to_restart(call);
  } catch (const ProtocolError& refusal) {
    report_refusal(call, refusal.what());
    throw;
  }
  for (const auto& source : restarted) source->restart();
  const auto recording = Recording::request_start(service, *call.session.target, interval);
  return call.defer(
      recording->started(), [recording] { return recording->effort_to_begin(); },
      [&call, &service, recording, restarted, on_started = std::move(on_started)] {
        const auto release = [&] {
          for (const auto& source : restarted) source->release();
        };
        try {
          recording->begin();
        } catch (const Error& error) {
          release();
          service.log(LogLevel::error, error.what());  // Not every client shows the reply's error.
          report_refusal(call, error.what());
          throw;
        }
        release();
        call.client.page.is_reloading = false;
        on_started(recording);
        return kDone;
      });
}

ResultText stop_recording(MethodCall& call, const std::shared_ptr<Recording>& recording,
                          std::function<ResultText(std::shared_ptr<const Profile>)> deliver) {
  return call.defer(
      recording->request_stop(), [recording] { return effort_for(recording->bytes()); },
      [&service = call.client.service, recording, deliver = std::move(deliver)] {
        return deliver(take_and_keep(service, *recording));
      });
}

}  // namespace stackwire::cdp
