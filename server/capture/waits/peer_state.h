#pragma once

#include "profile/model/waits.h"
#include "server/system/inet_sockets.h"

namespace stackwire::native {

/// Tells a query that is still open from an idle connection, by successive looks at one socket.
class PeerHistory {
 public:
  PeerState update(const TcpState& tcp);

 private:
  [[nodiscard]] PeerState by_counts(const TcpState& tcp) const;

  /// The state and the counts at the previous call of `update`.
  PeerState state_ = PeerState::unknown;
  std::uint32_t segments_in_ = 0;
  std::uint32_t segments_out_ = 0;
};

}  // namespace stackwire::native
