#include "server/capture/waits/peer_state.h"

namespace stackwire::native {
namespace {

PeerState by_times(const TcpState& tcp) {
  if (tcp.is_connecting) return PeerState::unanswered;
  if (tcp.data_segments_out == 0) return PeerState::quiet;
  if (tcp.data_segments_in == 0 || tcp.since_data_sent < tcp.since_data_received)
    return PeerState::unanswered;
  if (tcp.since_data_sent > tcp.since_data_received) return PeerState::quiet;
  // Data was both sent and received within one tick. An answer would have acknowledged the query,
  // so the query is still open if its acknowledgement is outstanding, or came alone a little later.
  constexpr Duration kLongestDelayedAcknowledgement = std::chrono::milliseconds(250);
  const Duration delay = tcp.since_data_received - tcp.since_acknowledged;
  const bool came_alone = delay > Duration{} && delay < kLongestDelayedAcknowledgement;
  return tcp.unacknowledged_segments > 0 || came_alone ? PeerState::unanswered : PeerState::unknown;
}

}  // namespace

/// Where the times are equal, the segments since the previous look may allow only one order.
PeerState PeerHistory::by_counts(const TcpState& tcp) const {
  const std::uint32_t received = tcp.data_segments_in - segments_in_;
  if (tcp.data_segments_out == segments_out_) return received == 0 ? state_ : PeerState::quiet;
  const std::uint32_t owed = state_ == PeerState::unanswered ? 1 : 0;
  return received <= owed ? PeerState::unanswered : PeerState::unknown;
}

PeerState PeerHistory::update(const TcpState& tcp) {
  const PeerState timed = by_times(tcp);
  state_ = timed != PeerState::unknown ? timed : by_counts(tcp);
  segments_in_ = tcp.data_segments_in;
  segments_out_ = tcp.data_segments_out;
  return state_;
}

}  // namespace stackwire::native
