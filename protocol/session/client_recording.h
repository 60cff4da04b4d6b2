#pragma once

#include "protocol/recording/recording.h"

namespace stackwire::cdp {

/// A client's recording. However it ends, `Service::on_recorded` gets what it holds.
class ClientRecording {
 public:
  ClientRecording(const Service& service, const Target& target, Duration interval);
  ClientRecording(ClientRecording&&) = default;
  ~ClientRecording();

  Recording& operator*() const { return *recording_; }
  Recording* operator->() const { return recording_.get(); }

  std::shared_ptr<const Profile> finish() && { return finish(false); }

 private:
  std::shared_ptr<const Profile> finish(bool abandoned);

  const Service& service_;
  std::function<SourceInfo()> info_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace stackwire::cdp
