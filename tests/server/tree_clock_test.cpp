#include "server/capture/tasks/tree_clock.h"

#include <gmock/gmock.h>

namespace stackwire::native {
namespace {

using std::chrono::seconds;

constexpr auto kAllExist = [](int /*pid*/) { return true; };

TEST(TreeClock, CountsAChildOnceWhenItsParentInheritsItsTime) {
  TreeClock clock;
  clock.add_baseline(10, {seconds(100), 1});
  EXPECT_EQ(clock.advance({{10, {seconds(101), 1}}, {11, {seconds(2), 10}}, {12, {seconds(4), 11}}},
                          kAllExist),
            seconds(7));
  EXPECT_EQ(clock.advance({{10, {seconds(108), 1}}}, kAllExist), seconds(8));
}

TEST(TreeClock, KeepsTheTimeOfAServiceThatIsReplaced) {
  TreeClock clock;
  clock.add_baseline(10, {seconds(100), 1});
  EXPECT_EQ(clock.advance({{10, {seconds(101), 1}}, {11, {seconds(2), 10}}}, kAllExist),
            seconds(3));
  clock.add_baseline(20, {seconds(1), 1});
  EXPECT_EQ(clock.advance({{20, {seconds(5), 1}}}, kAllExist), seconds(7));
}

TEST(TreeClock, LeavesOutTheEarlierTimeOfAChildThatIsNotRecorded) {
  TreeClock clock;
  clock.add_baseline(10, {seconds(1), 1});
  clock.add_outsider(11, seconds(50));
  EXPECT_EQ(clock.advance({{10, {seconds(2), 1}}}, kAllExist), seconds(1));
  EXPECT_EQ(clock.advance({{10, {seconds(52), 1}}}, [](int /*pid*/) { return false; }), seconds(1));
}

}  // namespace
}  // namespace stackwire::native
