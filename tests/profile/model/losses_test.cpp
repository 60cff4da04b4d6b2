#include "profile/model/losses.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/render/report_json.h"
#include "profile/render/report_text.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

Profile profile_with_unread_frames(int samples, std::uint64_t unread) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  const StackId stack = builder.stack(StackId::idle, builder.function({.name = "work"}));
  for (int i = 0; i < samples; ++i)
    builder.add_sample(thread, {Timestamp(std::chrono::milliseconds(i)), stack});
  builder.lose("script_frames_unread", unread);
  return std::move(builder).finish();
}

TEST(Losses, ASmallLossIsCountedButRaisesNoWarning) {
  const Profile profile = profile_with_unread_frames(1615, 1);
  EXPECT_THAT(profile.notices(), IsEmpty());
  // A filter that leaves few samples does not make the loss any larger.
  EXPECT_THAT(Selection(profile, {.to = std::chrono::milliseconds(2)}).notices(), IsEmpty());
  const Report report = make_report(profile);
  EXPECT_EQ(nlohmann::json::parse(report_json(report, 0))["losses"]["script_frames_unread"], 1);
  EXPECT_THAT(report_table(report, 5), Not(HasSubstr("lost")));
  EXPECT_THAT(report_table(report, 5, {.whole = true}), HasSubstr("lost: script_frames_unread"));
}

TEST(Losses, ALargeLossSaysWhatToDo) {
  const Diagnostics notices = Selection(profile_with_unread_frames(1615, 200)).notices();
  ASSERT_THAT(notices, SizeIs(1));
  EXPECT_EQ(notices[0].code, "data_lost");
  EXPECT_THAT(notices[0].arguments, ElementsAre("script_frames_unread", "200"));
  EXPECT_EQ(notices[0].text,
            "Data was lost: 200 samples (the profile has 1615) had script frames that could not "
            "be read. Look for that time under the runtime's native functions.");
}

TEST(Losses, ALossMustReachOnePercentAndTheSamplingError) {
  const auto warns = [](std::uint64_t lost, std::uint64_t samples) {
    return !notices_of({}, {{"lost_by_kernel", lost}}, samples).empty();
  };
  EXPECT_FALSE(warns(9'999, 1'000'000));
  EXPECT_TRUE(warns(10'000, 1'000'000));
  EXPECT_FALSE(warns(4, 100));
  EXPECT_TRUE(warns(5, 100));
  EXPECT_TRUE(warns(1, 0));
}

TEST(Losses, ALossOfUnknownSizeIsReportedHoweverLargeTheProfile) {
  for (const char* cause : {"bad_record", "input_cut_short", "source_failed", "of_a_later_release"})
    EXPECT_THAT(notices_of({}, {{cause, 1}}, 1'000'000), SizeIs(1)) << cause;
}

TEST(Losses, TheSamplersOwnWarningStaysOnlyForALargeLoss) {
  const Diagnostic overflow = DiagnosticKind{"samples_lost", "The buffer overflowed."}();
  EXPECT_THAT(notices_of({overflow}, {{"lost_by_kernel", 2}}, 5000), IsEmpty());
  EXPECT_THAT(notices_of({overflow}, {{"lost_by_kernel", 900}}, 5000), ElementsAre(overflow));
}

TEST(Losses, ThrottlingIsReportedOnlyIfItIsFrequent) {
  const Diagnostic throttled = DiagnosticKind{"sampling_throttled", "The kernel paused."}();
  EXPECT_THAT(notices_of({throttled}, {{"throttled_by_kernel", 1}}, 5000), IsEmpty());
  // One second at the kernel's highest rate, with a throttle in each of its 100 ticks.
  EXPECT_THAT(notices_of({throttled}, {{"throttled_by_kernel", 100}}, 100'000),
              ElementsAre(throttled));
}

TEST(Losses, AFailureIsReportedOnce) {
  const Diagnostic failure = DiagnosticKind{"source_failed", "{} exited."}("node");
  EXPECT_THAT(notices_of({failure}, {{"source_failed", 1}}, 100), ElementsAre(failure));
  EXPECT_THAT(notices_of({failure}, {{"ring_wrapped", 1}}, 100), SizeIs(2));
}

}  // namespace
}  // namespace stackwire::testing
