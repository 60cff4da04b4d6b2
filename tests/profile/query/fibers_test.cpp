#include <gmock/gmock.h>

#include "profile/query/fibers.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FiberTracks : public ::testing::Test {
 protected:
  void add(std::uint64_t tid, std::int64_t time, const std::string& fiber, std::string_view stack,
           Duration length = std::chrono::milliseconds(1)) {
    builder_.add_sample(builder_.thread(builder_.process(1), tid, Pacing::stated),
                        {at_us(time), stack_of(builder_, stack), length, 1, kNoValue,
                         builder_.with_label(LabelSetId::none, kFiberKey, fiber)});
  }
  Profile split() { return by_fiber(std::move(builder_).finish()); }

 private:
  ProfileBuilder builder_;
};

TEST_F(FiberTracks, FollowAFiberAcrossThreads) {
  add(1, 0, "10", "a");
  add(1, 1000, "", "schedule");
  add(1, 2000, "9", "b");
  add(2, 5000, "10", "c");
  const Profile profile = split();
  ASSERT_EQ(profile.threads.size(), 4);
  EXPECT_THAT(timeline_of(profile, 0), ElementsAre("1000+1000 schedule"));
  EXPECT_THAT(timeline_of(profile, 1), ElementsAre());
  EXPECT_THAT(timeline_of(profile, 2), ElementsAre("2000+1000 b"));
  EXPECT_EQ(profile.threads[3].name, "Fiber 10");
  EXPECT_THAT(timeline_of(profile, 3), ElementsAre("0+1000 a", "5000+1000 c"));
}

TEST_F(FiberTracks, KeepTheTimeOfSamplesThatOverlap) {
  add(1, 0, "1", "a");
  add(2, 100, "1", "b");
  add(1, 9000, "1", "c");
  add(2, 9000, "1", "d");
  // Nothing is put off beyond the recording's end.
  EXPECT_THAT(timeline_of(split(), 2),
              ElementsAre("0+1000 a", "1000+1000 b", "9000+0 c", "9000+1000 d"));
}

TEST_F(FiberTracks, AreGivenToTheBusiestFibers) {
  add(1, 0, "brief", "a", std::chrono::microseconds(10));
  for (std::size_t i = 1; i <= kMaxFiberTracks; ++i) add(1, 1000 * i, std::to_string(i), "b");
  const Profile profile = split();
  EXPECT_EQ(profile.threads.size(), 1 + kMaxFiberTracks);
  EXPECT_THAT(timeline_of(profile, 0), ElementsAre("0+10 a"));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre(HasSubstr("There are 1001 fibers")));
}

}  // namespace
}  // namespace stackwire::testing
