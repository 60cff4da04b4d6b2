#include <gmock/gmock.h>

#include "tests/support/profiles.h"

#include "profile/model/merge.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Merge, TheFilesOfNodeWorkersBecomeOneProcess) {
  std::vector<Profile> files;
  for (const std::string ids : {"0.001", "1.003", "2.002"})
    files.push_back(read_fixture("node/CPU.20261225.162249.23038." + ids + ".cpuprofile.gz"));
  const Profile profile = merge(files);
  EXPECT_EQ(profile.processes.size(), 1);
  EXPECT_EQ(profile.title_of(profile.threads.at(2)), "node: worker 2");
  EXPECT_EQ(timeline_of(profile, 2), timeline_of(files[2]));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre());
}

TEST(Merge, CollidingIdsStayApart) {
  const Profile profile = merge({profile_of({{1000, "a"}}), profile_of({{5000, "b"}})});
  EXPECT_EQ(profile.processes.size(), 2);
  EXPECT_THAT(timeline_of(profile, 0), ElementsAre("1000+1000 a"));
  EXPECT_THAT(timeline_of(profile, 1), ElementsAre("5000+1000 b"));
}

TEST(Merge, OnlyAProfileOnAnotherClockIsMovedToTheStart) {
  Profile untimed = profile_of({{0, "b"}});
  untimed.clock = Clock::none;
  const Profile profile = merge({profile_of({{9000, "a"}}), untimed, profile_of({{7000, "c"}})});
  EXPECT_THAT(timeline_of(profile, 0), ElementsAre("9000+1000 a"));
  EXPECT_THAT(timeline_of(profile, 1), ElementsAre("7000+1000 b"));
  EXPECT_THAT(timeline_of(profile, 2), ElementsAre("7000+1000 c"));
  EXPECT_THAT(warning_texts(profile.diagnostics),
              ::testing::Contains(HasSubstr("starts were aligned")));
}

TEST(Merge, MonotonicTimesADayApartAreOfDifferentBoots) {
  const Profile profile = merge({profile_of({{1000, "a"}}), profile_of({{86'400'000'000, "b"}})});
  EXPECT_THAT(timeline_of(profile, 1), ElementsAre("1000+1000 b"));
}

TEST(Merge, AnEmptyProfileDoesNotStretchTheOthers) {
  const Profile profile = merge({ProfileBuilder().finish(), profile_of({{9'000'000, "a"}})});
  EXPECT_EQ(profile.start(), at_us(9'000'000));
  EXPECT_EQ(profile.clock, Clock::monotonic);
}

}  // namespace
}  // namespace stackwire::testing
