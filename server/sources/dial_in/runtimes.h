#pragma once

#include "profile/base/mutex.h"
#include "protocol/recording/target.h"
#include "server/sources/dial_in/outbox.h"

namespace stackwire::dial_in {

class DialInSource;

/// The most runtimes that can be connected at once.
inline constexpr std::size_t kMaxRuntimes = 256;

/// The runtimes that have dialled in to one service. Thread-safe.
class Runtimes {
 public:
  /// The service must outlive this object.
  explicit Runtimes(Service& service) : service_(service) {}

  /// Gives the runtime a target. Targets are never removed, so the target of a disconnected runtime
  /// with the same name is reused. At the limit, that of any disconnected runtime is reused. Throws
  /// `Error` if there is no room.
  DialInSource& admit(const Process& process, Outbox& outbox);

  [[nodiscard]] const Log& log() const { return service_.log; }

 private:
  Service& service_;
  Mutex mutex_;
  std::vector<DialInSource*> runtimes_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::dial_in
