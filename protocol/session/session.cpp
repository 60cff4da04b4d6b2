#include "protocol/session/session.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "profile/render/json_writer.h"

namespace stackwire::cdp {

std::string Session::event(std::string_view method, std::string_view params) const {
  JsonWriter out;
  out.open_object().key("method").value(method).key("params").raw(params);
  if (!id.empty()) out.key("sessionId").value(id);
  return out.finish();
}

void Session::give_up_recordings(std::vector<std::shared_ptr<Recording>>& recordings) {
  if (tracing) recordings.push_back(std::move(tracing->recording));
  tracing.reset();
  if (profiler.recording) recordings.push_back(std::exchange(profiler.recording, nullptr));
  if (heap_sampling && heap_sampling->recording) recordings.push_back(heap_sampling->recording);
  heap_sampling.reset();
}

std::shared_ptr<const Profile> take_and_keep(const Service& service, Recording& recording,
                                             bool abandoned) {
  std::shared_ptr<const Profile> profile = recording.take();
  if (service.on_recorded && !recording.target().excerpt)
    service.on_recorded(recording.target().info(), profile, abandoned);
  return profile;
}

DeferredWork abandon(const Service& service, std::vector<std::shared_ptr<Recording>> recordings) {
  const SourceWait delivered(kStopTimeout);
  for (const auto& recording : recordings) recording->request_stop(delivered);
  const auto effort = [recordings] {
    std::size_t bytes = 0;
    for (const auto& recording : recordings) bytes += recording->bytes();
    return recordings.empty() ? Effort::quick : effort_for(bytes);
  };
  return {delivered, effort, [&service, recordings = std::move(recordings)] {
            for (const auto& recording : recordings) {
              try {
                take_and_keep(service, *recording, /*abandoned=*/true);
              } catch (const std::exception& error) {
                service.log(LogLevel::error,
                            fmt::format("an abandoned recording was lost: {}", error.what()));
              }
            }
          }};
}

}  // namespace stackwire::cdp
