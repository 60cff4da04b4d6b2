#include <gmock/gmock.h>

#include <fstream>

#include "profile/base/text.h"
#include "server/archive/archive.h"
#include "tests/support/profiles.h"

namespace stackwire {
namespace {

class ArchiveTest : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  RecordingSummary add(Archive& archive, std::string_view title) const {
    return archive.add(std::make_shared<const Profile>(*profile), title, "upload");
  }

  static std::string titles(const Archive& archive) {
    std::string all;
    for (const RecordingSummary& summary : archive.list().recordings) all += summary.title;
    return all;
  }

  std::filesystem::path folder = ::testing::TempDir() + "stackwire-" + random_id();
  std::shared_ptr<const Profile> profile =
      std::make_shared<const Profile>(testing::profile_of({{1000, "a;b"}, {2000, "a"}}));
  std::string logged;
  Log log = [this](LogLevel, std::string_view line) { logged += line; };
};

TEST_F(ArchiveTest, TheOldestGoesWhenMemoryIsFull) {
  Archive measure({}, log);
  add(measure, "x");
  Archive archive({.memory_bytes = 2 * measure.list().memory_bytes}, log);
  const RecordingSummary first = add(archive, "1");
  add(archive, "2");
  EXPECT_EQ(archive.list().next_to_go, first.id);
  add(archive, "3");
  EXPECT_EQ(titles(archive), "32");
  EXPECT_THAT(logged, ::testing::HasSubstr("dropped: 1"));
}

TEST_F(ArchiveTest, TheNewestStaysWhateverItsSizeAndTheCountIsBounded) {
  Archive tiny({.memory_bytes = 1}, log);
  Archive few({.max_recordings = 2}, log);
  for (const char* title : {"1", "2", "3"}) {
    add(tiny, title);
    add(few, title);
  }
  EXPECT_EQ(titles(tiny), "3");
  EXPECT_EQ(titles(few), "32");
}

TEST_F(ArchiveTest, ARecordingThatCannotFitDropsNoOtherAndGoesFirst) {
  Archive archive({.memory_bytes = 10'000}, log);
  add(archive, "1");
  const auto large = testing::profile_of({{0, std::string(20'000, 'x')}});
  const RecordingSummary summary = archive.add(std::make_shared<const Profile>(large), "L", "http");
  EXPECT_EQ(titles(archive), "L1");
  EXPECT_EQ(archive.list().next_to_go, summary.id);
  EXPECT_THAT(warning_texts(summary.diagnostics),
              ::testing::Contains(::testing::HasSubstr("larger than the memory")));
  add(archive, "2");
  EXPECT_EQ(titles(archive), "21");
}

TEST_F(ArchiveTest, RecordingsOfOneServedFileCountOnce) {
  Archive archive({.memory_bytes = 3 * profile->bytes()}, log);
  add(archive, "1");
  for (int i = 0; i < 5; ++i) archive.add(profile, "f", "cdp");
  EXPECT_EQ(titles(archive), "fffff1");
}

TEST_F(ArchiveTest, ASavedRecordingLeavesMemoryAndStaysListed) {
  Archive archive({.save_dir = folder, .memory_bytes = 1}, log);
  const RecordingSummary first = add(archive, "1");
  const std::size_t bytes_of_one = archive.list().memory_bytes;
  add(archive, "2");
  EXPECT_EQ(titles(archive), "21");
  EXPECT_EQ(archive.list().memory_bytes, bytes_of_one);
  EXPECT_EQ(archive.list().next_to_go, std::nullopt);
  EXPECT_EQ(testing::timeline_of(*archive.open(first)), testing::timeline_of(*profile));
}

TEST_F(ArchiveTest, ARestartListsOnlyWholeRecordings) {
  Archive archive({.save_dir = folder}, log);
  add(archive, "whole");
  std::filesystem::remove(folder / add(archive, "no trace").file);
  const std::string damaged = add(archive, "damaged").file;
  std::ofstream(folder / ".stackwire" / damaged) << "{";
  std::ofstream(folder / damaged) << "{";
  const RecordingSummary deleted = add(archive, "deleted");
  archive.remove(deleted);
  EXPECT_FALSE(std::filesystem::exists(folder / deleted.file));
  EXPECT_EQ(titles(Archive({.save_dir = folder}, log)), "whole");
  EXPECT_THAT(logged, ::testing::HasSubstr("is not listed"));
}

TEST_F(ArchiveTest, KilledProcessesShareOneWarning) {
  Profile killed = *profile;
  for (const char* name : {"first child", "second child", "parent"})
    killed.markers.push_back({name, "Signals", {killed.start(), killed.start()}});
  EXPECT_THAT(summarize(killed, "app", "api", /*has_exited=*/true).diagnostics,
              ::testing::ElementsAre(::testing::Field(
                  &Diagnostic::text, ::testing::MatchesRegex("parent, 0.0 s .* 3 processes .*"))));
}

TEST_F(ArchiveTest, AnExitIsNotedUnlessAFailureExplainsIt) {
  EXPECT_EQ(summarize(*profile, "app", "api", /*has_exited=*/true).diagnostics.at(0).code,
            "program_exited");
  Profile failed = *profile;
  failed.diagnostics = {DiagnosticKind{loss::kSourceFailed, "The connection was closed."}()};
  EXPECT_EQ(summarize(failed, "app", "api", /*has_exited=*/true).diagnostics, failed.diagnostics);
}

TEST_F(ArchiveTest, DiagnosticsSurviveARestart) {
  Profile noted = *profile;
  noted.diagnostics = {DiagnosticKind{"rate", "Sampled at {} Hz.", Severity::note}(125)};
  Archive({.save_dir = folder}, log).add(std::make_shared<const Profile>(noted), "app", "http");
  Archive restarted({.save_dir = folder}, log);
  const RecordingSummary summary = restarted.list().recordings.at(0);
  EXPECT_EQ(logged, "");
  EXPECT_EQ(summary.diagnostics, noted.diagnostics);
  EXPECT_EQ(restarted.open(summary)->diagnostics, noted.diagnostics);
}

TEST_F(ArchiveTest, TheWarningsOfAReleasedSummaryAreKept) {
  const RecordingSummary summary = parse_summary(
      R"({"created_ms":1,"file":"a.json","format":"native","id":"dd","length_us":5,"losses":{},)"
      R"("origin":"http","samples":6,"title":"a","warnings":["See --max-samples."]})");
  EXPECT_EQ(summary.diagnostics, Diagnostics{kUnclassified("See --max-samples.")});
}

TEST_F(ArchiveTest, AFailedSaveKeepsTheRecordingAndSaysSo) {
  Archive archive({.save_dir = folder}, log);
  std::filesystem::remove_all(folder);
  std::ofstream(folder) << "a file in the folder's place";
  const RecordingSummary summary = add(archive, "1");
  EXPECT_THAT(warning_texts(summary.diagnostics),
              ::testing::ElementsAre(::testing::HasSubstr("only in memory")));
  EXPECT_EQ(testing::timeline_of(*archive.open(summary)), testing::timeline_of(*profile));
}

TEST_F(ArchiveTest, AFileNameHasNoPathOrArgumentsFromTheTitle) {
  const auto stem = [](const char* title) { return file_stem({.title = title}); };
  EXPECT_THAT(stem("../../a\"b\"é.json"), ::testing::MatchesRegex("a-b-json-[0-9-]+"));
  EXPECT_THAT(stem("/bin/app --key /etc/secret"), ::testing::MatchesRegex("app-[0-9-]+"));
  EXPECT_THAT(stem("http://box/page?key=secret"), ::testing::MatchesRegex("page-[0-9-]+"));
  EXPECT_THAT(stem(".."), ::testing::StartsWith("recording-"));
}

}  // namespace
}  // namespace stackwire
