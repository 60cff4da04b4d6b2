#include "profile/model/diagnostic.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/journal/journal.h"
#include "profile/model/merge.h"
#include "profile/query/unnamed_code.h"
#include "profile/render/report_json.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;

constexpr DiagnosticKind kTestWarning{"test_warning", "{} lost {} samples."};
constexpr DiagnosticKind kTestNote{"test_note", "Sampled at {} Hz.", Severity::note};

Profile diagnosed_profile() {
  Profile profile = profile_of({{1000, "a"}, {2000, "b"}});
  profile.diagnostics = {kTestWarning("\"app\"", 3), kTestNote(125)};
  return profile;
}

std::string journal_of(const std::string& trace) {
  const auto whole = [](std::string text) -> OutputGenerator { co_yield std::move(text); };
  const std::string piece = gzip(whole(trace)).join();
  return fmt::format("{}0 {}\n{}", kJournalHeader, piece.size(), piece);
}

TEST(Diagnostics, SurviveCopiesMergesTracesAndJournals) {
  const Profile profile = diagnosed_profile();
  EXPECT_EQ(Selection(profile, {.focus = "a"}).copy().diagnostics, profile.diagnostics);
  EXPECT_THAT(merge({profile, profile}).diagnostics, ::testing::Contains(kTestNote(125)).Times(1));
  EXPECT_EQ(read_text(written(profile)).diagnostics, profile.diagnostics);
  EXPECT_THAT(read_text(std::string(kJournalHeader) + journal_piece(0, profile)).diagnostics,
              ::testing::IsSupersetOf(profile.diagnostics));
}

TEST(Diagnostics, TheOrderOfATracesKeysDoesNotMatter) {
  const Profile profile = diagnosed_profile();
  const std::string sorted_keys = nlohmann::json::parse(written(profile)).dump();
  EXPECT_EQ(read_text(sorted_keys).diagnostics, profile.diagnostics);
}

TEST(Diagnostics, WarningsInOlderTracesAreReadInFull) {
  const Diagnostics expected = {kUnclassified("It became full. See --max-samples."),
                                kUnclassified("{é}")};
  for (const int version : {1, 2}) {
    const std::string trace = fmt::format(
        R"({{"traceEvents":[{{"name":"TracingStartedInBrowser","ph":"I","pid":0,"tid":0,"ts":1,)"
        R"("cat":"disabled-by-default-devtools.timeline","args":{{"data":{{"stackwire":)"
        R"({{"version":{},"warnings":["It became full. See --max-samples.","{{é}}"]}}}}}}}}]}})",
        version);
    const Profile profile = read_text(trace);
    EXPECT_EQ(profile.diagnostics, expected);
    EXPECT_EQ(read_text(written(profile)).diagnostics, expected);
    EXPECT_THAT(read_text(journal_of(trace)).diagnostics, ::testing::IsSupersetOf(expected));
  }
}

TEST(Diagnostics, AReportListsNotesButNotAsWarnings) {
  const auto report = nlohmann::json::parse(report_json(make_report(diagnosed_profile()), 0));
  EXPECT_EQ(report["warnings"], R"(["\"app\" lost 3 samples."])"_json);
  EXPECT_EQ(report["diagnostics"], R"([
      {"code": "test_warning", "severity": "warning", "text": "\"app\" lost 3 samples."},
      {"code": "test_note", "severity": "note", "text": "Sampled at 125 Hz."}])"_json);
}

TEST(Diagnostics, AreKeptOnceAndUpToALimit) {
  ProfileBuilder builder;
  for (int i = 0; i < 400; ++i) builder.warn(kTestNote(i / 2));
  const Diagnostics& kept = builder.draft().diagnostics;
  ASSERT_EQ(kept.size(), 101);
  EXPECT_EQ(kept[99], kTestNote(99));
  EXPECT_EQ(kept[100].code, "too_many_diagnostics");
}

TEST(Diagnostics, AStoredTextIsNotShownBesideTheSameNewOne) {
  const Wording advise = [](const Diagnostic& diagnostic) {
    return diagnostic.code == kTestWarning.code ? diagnostic.text + " Retry." : diagnostic.text;
  };
  EXPECT_THAT(warning_texts(worded(
                  {kUnclassified("a lost 1 samples. Retry."), kTestWarning("a", 1)}, advise)),
              ElementsAre("a lost 1 samples. Retry."));
}

TEST(Diagnostics, UnsymbolizedCodeIsReportedOnceAndOnlyWithoutAKnownCause) {
  ProfileBuilder builder;
  const FunctionId function = builder.function(
      {.kind = FunctionKind::native, .name = "libz.so+0x10", .library = "libz.so"});
  builder.add_sample(
      builder.thread(builder.process(1), 1, Pacing::stated),
      {.stack = builder.stack({}, function), .duration = std::chrono::milliseconds(1)});
  Profile profile = std::move(builder).finish();
  warn_of_unnamed_code(profile);
  profile.diagnostics.at(0).text = "Another release worded this differently.";
  warn_of_unnamed_code(profile);
  EXPECT_THAT(warning_texts(profile.diagnostics),
              ElementsAre("100.0% of the profile is in libz.so, which has no symbols."));

  const Diagnostic cause = DiagnosticKind{"binary_not_found", "{} was not found."}("/lib/libz.so");
  profile.diagnostics.push_back(cause);
  warn_of_unnamed_code(profile);
  EXPECT_EQ(profile.diagnostics, Diagnostics{cause});
}

}  // namespace
}  // namespace stackwire::testing
