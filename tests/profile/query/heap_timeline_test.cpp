#include <gmock/gmock.h>

#include "profile/query/timeline.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

TEST(Timeline, DrawsTheLiveHeapOfEachProcess) {
  ProfileBuilder builder;
  builder.metric({std::string(kInuseSpaceMetric), Unit::bytes});
  builder.cover({at_us(0), at_us(3999)});
  const StackId stack = stack_of(builder, "f");
  const ThreadIndex first = builder.thread(builder.process(1), 1, Pacing::observed);
  const ThreadIndex second = builder.thread(builder.process(2), 2, Pacing::observed);
  builder.add_block(first, {.allocated = at_us(500), .stack = stack, .bytes = 100});
  builder.add_block(
      first, {.allocated = at_us(1200), .released = at_us(1800), .stack = stack, .bytes = 300});
  builder.add_block(second, {.allocated = at_us(2500), .stack = stack, .bytes = 7});
  const Profile profile = std::move(builder).finish();

  const auto strips = make_timeline(profile, {.columns = 4}).counters;
  ASSERT_EQ(strips.size(), 2);
  EXPECT_EQ(strips[0].metric, kInuseSpaceMetric);
  EXPECT_EQ(strips[0].peak, 400);
  EXPECT_THAT(strips[0].heights, ::testing::ElementsAre(25, 100, 25, 25));
  EXPECT_THAT(strips[1].heights, ::testing::ElementsAre(0, 0, 100, 100));

  // What was allocated before a range is still held in it.
  const Selection later(profile, {.from = std::chrono::milliseconds(3), .pid = 1});
  EXPECT_EQ(make_timeline(later, {}).counters.at(0).peak, 100);
}

}  // namespace
}  // namespace stackwire::testing
