#include "profile/formats/journal/journal.h"

#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

TEST(Journal, OnlyThePieceWithADamagedHeaderIsSkipped) {
  const auto piece = [](std::int64_t time, const char* name) {
    return journal_piece(0, profile_of({{time, name}, {time + 1000, ""}}));
  };
  const std::string middle = piece(5000, "middle");
  for (std::size_t damaged = 0; damaged <= middle.find('\n'); ++damaged) {
    std::string changed = middle;
    changed[damaged] = '?';
    const Profile profile =
        read_text(std::string(kJournalHeader) + piece(0, "first") + changed + piece(9000, "last"));
    EXPECT_EQ(profile.losses.at("bad_record"), 1) << damaged;
    EXPECT_GT(function_named(make_report(profile), "last").self.amount, 0);
  }
}

}  // namespace
}  // namespace stackwire::testing
