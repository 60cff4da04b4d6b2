#include <gmock/gmock.h>
#include <set>

#include "profile/base/error.h"
#include "profile/formats/formats.h"
#include "profile/render/view_json.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Selection, SamplesOfATagKeepTheirOwnTime) {
  const Profile profile = read_fixture("dart/split-usertags.json.gz");
  const Report report = make_report({profile, {.labels = {{"user_tag", "render"}}}});
  EXPECT_EQ(report.samples, 1595);
  EXPECT_EQ(report.total, make_grouped_report(profile, "user-tag").groups.at(0).self.amount);
  const Filter either{.labels = {{"vm_tag", "VM"}, {"vm_tag", "Object_instanceOf"}}};
  EXPECT_EQ(make_report({profile, either}).samples, 11);
  const Filter both{.labels = {{"vm_tag", "VM"}, {"user_tag", "no such tag"}}};
  EXPECT_EQ(make_report({profile, both}).samples, 0);
  EXPECT_THAT(warning_texts(Selection(profile, both).diagnostics()),
              ElementsAre(HasSubstr("are: Default, parse, render")));
}

TEST(Selection, AWindowCountsFromTheStartAndCutsSamples) {
  const Profile profile = profile_of({{5000, "a"}, {6000, "b"}, {7000, "c"}});
  EXPECT_THAT(timeline_of(Selection(profile, {.from = 500us, .to = 1200us}).copy()),
              ElementsAre("5500+500 a", "6000+200 b"));
  EXPECT_THAT(timeline_of(Selection(profile, {.from = 2ms}).copy()), ElementsAre("7000+1000 c"));
  EXPECT_THAT(warning_texts(Selection(profile, {.from = 1s}).diagnostics()),
              ElementsAre(HasSubstr("is 0.003 s long")));
}

TEST(Selection, FocusAndIgnoreLookAtWholeStacks) {
  const Profile profile = profile_of({{0, "m;parse;lex"}, {1000, "m;parse"}, {2000, "m;draw"}});
  EXPECT_THAT(timeline_of(Selection(profile, {.focus = "^par", .ignore = "lex"}).copy()),
              ElementsAre("1000+1000 m;parse"));
  EXPECT_THAT([&] { Selection(profile, {.focus = "("}); },
              ::testing::ThrowsMessage<Error>(HasSubstr("not a valid regular expression")));
}

TEST(Selection, AnUnknownMetricListsTheKnownOnes) {
  const Profile heap = heap_profile();
  EXPECT_THAT([&] { Selection(heap, {.metric = "cpu"}); },
              ::testing::ThrowsMessage<Error>(HasSubstr("are: objects, space")));
  const Profile cpu = profile_of({{0, "a"}});
  EXPECT_EQ(Selection(cpu, {.metric = "cycles:u"}).metric().name, "cpu");
}

TEST(Selection, EveryWriterAppliesTheFilter) {
  const Profile profile = read_fixture("py-spy/speedscope.json.gz");
  const Selection part(profile,
                       {.from = 100ms, .to = 900ms, .threads = {profile.threads.at(1).name}});
  const Report wanted = make_report(part);
  ASSERT_GT(wanted.total, 0);
  ASSERT_LT(wanted.total, make_report(profile).total / 2);
  for (const OutputFormat& format : output_formats()) {
    // These cannot be read back, or hold only bytes.
    if (std::set<std::string_view>{"svg", "html", "pftrace", "heapprofile"}.contains(format.name))
      continue;
    const Report got = make_report(read_text(written(part, format.name)));
    const auto share = [&](const Report& report) {
      const Cost self = function_named(report, wanted.functions.front().function.name).self;
      return static_cast<double>(self.amount) / static_cast<double>(report.total);
    };
    EXPECT_NEAR(share(got), share(wanted), 0.01) << format.name;
    if (format.name == "folded") continue;
    EXPECT_NEAR(got.total, wanted.total, 1000) << format.name;
  }
}

TEST(Selection, AFormatOfTimeSaysWhatAMillisecondStandsFor) {
  const Profile heap = heap_profile();
  for (const OutputFormat& format : output_formats()) {
    if (!format.shows_only_time) continue;
    EXPECT_THAT(written(heap, format.name), HasSubstr("1 ms = 100 bytes of space")) << format.name;
  }
  const Report drawn = make_report(read_text(written(heap, "cpuprofile")));
  EXPECT_EQ(Duration(function_named(drawn, "render").self.amount), 30s);
  EXPECT_EQ(written(heap, "folded"), "main;parse 2048\nmain;render 3000000\n");
}

TEST(Timeline, ACounterHoldsBetweenTwoReadings) {
  using namespace std::chrono_literals;
  ProfileBuilder builder;
  const ProcessIndex process = builder.process(1);
  builder.add_sample(builder.thread(process, 1, Pacing::stated),
                     {.time = at_us(0), .stack = stack_of(builder, "f"), .duration = 9ms});
  builder.add_counter({process, "memory", Unit::bytes, {{at_us(0), 70}, {at_us(9000), 90}}});
  const Profile profile = std::move(builder).finish();
  EXPECT_THAT(timeline_json(make_timeline(Selection(profile, {.from = 3ms, .to = 5ms}), {})),
              ::testing::HasSubstr(R"("name":"memory","unit":"bytes","peak":70)"));
}

}  // namespace
}  // namespace stackwire::testing
