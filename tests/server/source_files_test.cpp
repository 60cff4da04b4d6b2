#include <gtest/gtest.h>

#include "profile/base/file_url.h"
#include "server/system/source_files.h"

namespace stackwire {
namespace {

TEST(SourceText, IsServedOnlyUnderARootOrFromALiveProgramsDebugInformation) {
  const std::string source = file_url(STACKWIRE_FIXTURES "/arm/snapshot.c");
  const std::string other = file_url(STACKWIRE_FIXTURES "/README.md");
  SourceFiles files({STACKWIRE_FIXTURES "/hermes"});
  EXPECT_TRUE(files.text(file_url(STACKWIRE_FIXTURES "/hermes/mixed-bytecode.map")));
  EXPECT_FALSE(files.text(file_url(STACKWIRE_FIXTURES "/hermes/../README.md")));
  EXPECT_FALSE(files.text(source));
  files.allow_from_debug_info(source);
  files.allow_from_debug_info(other);
  EXPECT_TRUE(files.text(source));
  EXPECT_FALSE(files.text(other));
}

}  // namespace
}  // namespace stackwire
