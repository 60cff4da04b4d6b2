// Replays the recordings of native programs. Their binaries are read again, so this tests the
// unwind tables, the rules that are derived from code, the symbols and Go's tables.
#include <gtest/gtest.h>

#include <filesystem>

#include "server/system/read_file.h"
#include "tests/replay/replay.h"

namespace stackwire::replay {
namespace {

TEST(NativeReplays, GiveTheExpectedStacks) {
  int count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(STACKWIRE_FIXTURES "/replays/native")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".gz") continue;
    const std::string replayed = replay_all(read_recording(path));
    const Bytes expected = read_file(path.replace_extension().replace_extension(".txt"));
    EXPECT_EQ(replayed, std::string(expected.data)) << path;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace stackwire::replay
