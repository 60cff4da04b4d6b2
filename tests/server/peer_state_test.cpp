#include "server/capture/waits/peer_state.h"

#include <gmock/gmock.h>

namespace stackwire::native {
namespace {

TcpState connection_with(std::uint32_t sent, int sent_ms_ago, std::uint32_t received,
                         int received_ms_ago) {
  return {.data_segments_in = received,
          .data_segments_out = sent,
          .since_data_sent = std::chrono::milliseconds(sent_ms_ago),
          .since_data_received = std::chrono::milliseconds(received_ms_ago),
          .since_acknowledged = std::chrono::milliseconds(std::min(sent_ms_ago, received_ms_ago))};
}

TEST(PeerStates, FollowFromWhichSideSentLast) {
  EXPECT_EQ(PeerHistory().update(connection_with(0, 8, 0, 8)), PeerState::quiet);
  EXPECT_EQ(PeerHistory().update(connection_with(1, 8, 0, 8)), PeerState::unanswered);
  EXPECT_EQ(PeerHistory().update(connection_with(5, 4, 4, 100)), PeerState::unanswered);
  EXPECT_EQ(PeerHistory().update(connection_with(5, 100, 5, 4)), PeerState::quiet);
}

TEST(PeerStates, WithinOneTickFollowFromTheSegmentCountsOrAreUnknown) {
  EXPECT_EQ(PeerHistory().update(connection_with(5, 0, 5, 0)), PeerState::unknown);
  PeerHistory history;
  EXPECT_EQ(history.update(connection_with(1, 0, 0, 0)), PeerState::unanswered);
  EXPECT_EQ(history.update(connection_with(2, 0, 1, 0)), PeerState::unanswered);
  EXPECT_EQ(history.update(connection_with(3, 0, 3, 0)), PeerState::unknown);
}

}  // namespace
}  // namespace stackwire::native
