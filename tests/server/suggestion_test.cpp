#include "server/cli/terminal/suggestion.h"

#include <gmock/gmock.h>

namespace stackwire::cli {
namespace {

std::string suggested_option(std::string_view typed) {
  const std::vector<std::string> options = {"from", "to",     "top",      "rate",
                                            "keep", "output", "duration", "source-root"};
  return suggestion_for(typed, options).value_or("nothing");
}

TEST(Suggestion, CorrectsOneTypo) {
  EXPECT_EQ(suggested_option("rat"), "rate");
  EXPECT_EQ(suggested_option("raet"), "rate");
  EXPECT_EQ(suggested_option("keeep"), "keep");
  EXPECT_EQ(suggested_option("outpot"), "output");
}

TEST(Suggestion, CorrectsTwoTyposInALongName) {
  EXPECT_EQ(suggested_option("sorce_root"), "source-root");
}

TEST(Suggestion, CompletesAnAbbreviation) { EXPECT_EQ(suggested_option("dur"), "duration"); }

TEST(Suggestion, IsNotGivenForAnUnrelatedWord) {
  for (const char* typed : {"", "x", "no", "foo", "freq", "sleep", "nonsense", "frobnicate"})
    EXPECT_EQ(suggested_option(typed), "nothing") << typed;
}

}  // namespace
}  // namespace stackwire::cli
