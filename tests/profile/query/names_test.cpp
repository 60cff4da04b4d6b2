#include "profile/query/names.h"

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "profile/base/text.h"

namespace stackwire {
namespace {

TEST(Names, AreMeasuredInTerminalColumns) {
  EXPECT_EQ(columns_of("größe"), 5);
  EXPECT_EQ(columns_of("計算"), 4);
  EXPECT_EQ(columns_of("e\u0301"), 1);
  EXPECT_EQ(columns_of("a\xFF"), 2);
}

// The page's own shortening is held to these cases too.
TEST(Names, AreShortenedAsTheSharedCasesSay) {
  std::ifstream file(STACKWIRE_FIXTURES "/short_names.json");
  const std::vector<std::tuple<std::string, std::size_t, std::string>> cases =
      nlohmann::json::parse(file);
  ASSERT_FALSE(cases.empty());
  for (const auto& [name, columns, expected] : cases)
    EXPECT_EQ(shortened_name(name, columns), expected);
}

TEST(Names, AreSuggestedForATypo) {
  const std::vector<std::string> commands = {"diff", "record", "report", "top"};
  EXPECT_THAT(nearest_names("tpo", commands, 1, true), ::testing::ElementsAre("top"));
  EXPECT_THAT(nearest_names("recrd", commands, 1, true), ::testing::ElementsAre("record"));
  EXPECT_THAT(nearest_names("zzzz", commands, 1, true), ::testing::IsEmpty());
}

}  // namespace
}  // namespace stackwire
