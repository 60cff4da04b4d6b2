#include "profile/query/names.h"

#include <gmock/gmock.h>

#include "profile/base/text.h"

namespace stackwire {
namespace {

TEST(Names, AreMeasuredInTerminalColumns) {
  EXPECT_EQ(columns_of("größe"), 5);
  EXPECT_EQ(columns_of("計算"), 4);
  EXPECT_EQ(columns_of("e\u0301"), 1);
  EXPECT_EQ(columns_of("a\xFF"), 2);
}

TEST(Names, AreShortenedWithoutSplittingAWideCharacter) {
  EXPECT_EQ(shortened_name("abcdefghijkl", 9), "abc…hijkl");
  EXPECT_EQ(shortened_name("一二三四五六七八", 10), "一…六七八");
}

TEST(Names, ThatDifferByASlipAreSuggested) {
  const std::vector<std::string> commands = {"diff", "record", "report", "top"};
  EXPECT_THAT(nearest_names("tpo", commands, 1, true), ::testing::ElementsAre("top"));
  EXPECT_THAT(nearest_names("recrd", commands, 1, true), ::testing::ElementsAre("record"));
  EXPECT_THAT(nearest_names("zzzz", commands, 1, true), ::testing::IsEmpty());
}

}  // namespace
}  // namespace stackwire
