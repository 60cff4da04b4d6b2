#include <gmock/gmock.h>

#include "server/system/read_file.h"
#include "tests/support/event_log.h"

namespace stackwire::testing {
namespace {

class SavedEvents : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string text_of(const std::string& ending) {
    return std::string(read_file(STACKWIRE_FIXTURES "/events/" + GetParam() + ending).data);
  }
};

TEST_P(SavedEvents, ReplayToTheirTotals) {
  EXPECT_EQ(totals_of(replay_event_log(text_of(".jsonl"))), text_of(".txt"));
}

INSTANTIATE_TEST_SUITE_P(Workloads, SavedEvents,
                         ::testing::Values("known_split", "waits", "forks", "system_calls",
                                           "python", "waits_by_ptrace", "waits_in_wall_time"));

}  // namespace
}  // namespace stackwire::testing
