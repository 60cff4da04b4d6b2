#pragma once

#include <optional>

#include "profile/base/time.h"

namespace stackwire::remote {

/// What must be added to a runtime's times to put them on this machine's monotonic clock.
///
/// A runtime's timestamp for a request lies between the sending of the request and the arrival of
/// the reply. Each exchange therefore bounds the offset, with no assumptions about the network, and
/// the bounds of all exchanges are intersected.
class ClockOffset {
 public:
  /// All of `theirs`, on the runtime's clock, happened within `ours`.
  void observe(TimeRange theirs, TimeRange ours);

  /// Whether the runtime reads this machine's clock, which makes its times exact.
  [[nodiscard]] bool is_shared() const;
  [[nodiscard]] Duration estimate() const;
  /// The true offset is within this of the estimate.
  [[nodiscard]] Duration uncertainty() const;

 private:
  Duration lowest_{};
  Duration highest_{};
  std::optional<Timestamp> observed_;
};

}  // namespace stackwire::remote
