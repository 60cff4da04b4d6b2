#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

TEST(PerfScript, ChainsNeedNeitherTimeNorIndentation) {
  const std::string sample =
      "app 12 cycles:\n"
      "ffffffff8103d0ca write_msr ([kernel.kallsyms])\n"
      "7f7241239aec main (/bin/app)\n\n";
  const Profile profile = read_text(sample + sample);
  EXPECT_THAT(timeline_of(profile),
              ::testing::ElementsAre("0+1000 main;write_msr", "1000+1000 main;write_msr"));
  EXPECT_EQ(read_text("main;parse 3\nadd (/app/math.py);face (/app/a.py) 4\n").format, "folded");
}

}  // namespace
}  // namespace stackwire::testing
