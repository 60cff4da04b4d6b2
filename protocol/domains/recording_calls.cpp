// What the Tracing and Profiler domains both do with a recording.
#include "profile/base/error.h"
#include "profile/query/thin.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {

std::shared_ptr<const Profile> fit_to_panel(MethodCall& call,
                                            const std::shared_ptr<const Profile>& whole) {
  const Service& service = call.client.service;
  std::shared_ptr<const Profile> fitted = thin(*whole, service.max_entries);
  if (!fitted) return whole;
  service.log(LogLevel::warning, fitted->warnings.back());
  return fitted;
}

ResultText start_recording(MethodCall& call, Duration interval,
                           std::function<void(std::shared_ptr<Recording>)> on_started) {
  const Service& service = call.client.service;
  const auto recording = Recording::request_start(service, *call.session.target, interval);
  return call.defer(
      recording->started(), [recording] { return recording->effort_to_begin(); },
      [&service, recording, on_started = std::move(on_started)] {
        try {
          recording->begin();
        } catch (const Error& error) {
          service.log(LogLevel::error, error.what());  // Not every client shows the reply's error.
          throw;
        }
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
