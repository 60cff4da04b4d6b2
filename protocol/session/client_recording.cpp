#include "protocol/session/client_recording.h"

namespace stackwire::cdp {

ClientRecording::ClientRecording(const Service& service, const Target& target, Duration interval)
    : service_(service),
      info_(target.info),
      recording_(std::make_unique<Recording>(service, target, interval)) {}

ClientRecording::~ClientRecording() {
  if (!recording_ || !service_.on_recorded) return;
  try {
    finish(true);
  } catch (const std::exception& error) {
    service_.log(LogLevel::error, std::string("an abandoned recording was lost: ") + error.what());
  }
}

std::shared_ptr<const Profile> ClientRecording::finish(bool abandoned) {
  const std::unique_ptr<Recording> recording = std::move(recording_);
  std::shared_ptr<const Profile> profile = std::move(*recording).finish();
  if (service_.on_recorded) service_.on_recorded(info_(), profile, abandoned);
  return profile;
}

}  // namespace stackwire::cdp
