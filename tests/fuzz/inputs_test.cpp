#include <gtest/gtest.h>

#include <filesystem>

#include "server/system/read_file.h"
#include "tests/fuzz/targets.h"

namespace stackwire::fuzz {
namespace {

// The seeds, and an input for each kind of fault that fuzzing has found.
TEST(FuzzInputs, AreReadOrRefused) {
  std::size_t count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(STACKWIRE_FIXTURES "/../fuzz/inputs")) {
    if (!entry.is_regular_file()) continue;
    const std::string target = entry.path().parent_path().filename();
    EXPECT_NO_THROW(run_target(target, read_file(entry.path()).data)) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace stackwire::fuzz
