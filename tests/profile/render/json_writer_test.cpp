#include "profile/render/json_writer.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/render/report_json.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

TEST(JsonWriter, JoinsPiecesIntoOneDocument) {
  JsonWriter out;
  out.open_object().members(OrderedJson::object()).members({{"z", 1}, {"a", "\xff"}});
  std::string text = out.key("\"").open_array().raw("").numbers({}).take();
  text += out.new_line().number(-1).raw("2,3").open_object().finish();
  EXPECT_EQ(text, "{\"z\":1,\"a\":\"\uFFFD\",\"\\\"\":[[],\n -1,2,3,{}]}");
}

TEST(JsonWriter, WritesACallTreeOfAnyDepth) {
  std::string stack = "f";
  for (int i = 1; i < 50'000; ++i) stack += ";f";
  const std::string text =
      report_json(make_report(profile_of({{0, stack}, {1000, ""}}), {.tree = true}), 0);
  EXPECT_TRUE(nlohmann::json::accept(text));
  EXPECT_GT(std::ranges::count(text, '{'), 50'000);
}

}  // namespace
}  // namespace stackwire::testing
