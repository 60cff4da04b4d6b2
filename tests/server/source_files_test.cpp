#include <gtest/gtest.h>

#include "profile/base/url.h"
#include "server/files/source_files.h"

namespace stackwire {
namespace {

TEST(FileUrl, EscapesOnlyWhatIsNeededAndRoundTrips) {
  const std::string path = "/a b/c++/größe[1]#?%41.cpp";
  EXPECT_EQ(file_url(path), "file:///a%20b/c++/größe[1]%23%3F%2541.cpp");
  EXPECT_EQ(path_of_file_url(file_url(path)), path);
  for (const char* other : {"file://box/a", "http://box/a", "a/b", "file:///a%00", "node:fs"}) {
    EXPECT_EQ(path_of_file_url(other), std::nullopt) << other;
  }
}

TEST(SourceText, IsServedOnlyUnderARootOrFromALiveProgramsDebugInformation) {
  const std::string source = file_url(STACKWIRE_FIXTURES "/arm/snapshot.c");
  const std::string other = file_url(STACKWIRE_FIXTURES "/README.md");
  SourceFiles files({STACKWIRE_FIXTURES "/hermes"});
  EXPECT_TRUE(files.find(file_url(STACKWIRE_FIXTURES "/hermes/mixed-bytecode.map")).text);
  EXPECT_FALSE(files.find(file_url(STACKWIRE_FIXTURES "/hermes/../README.md")).text);
  EXPECT_FALSE(files.find(source).text);
  files.allow_from_debug_info(source);
  files.allow_from_debug_info(other);
  EXPECT_TRUE(files.find(source).text);
  EXPECT_FALSE(files.find(other).text);
}

}  // namespace
}  // namespace stackwire
