// Runs the fuzz targets over their seeds, and over the inputs with which fuzzing has found a fault.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "profile/base/scanning.h"
#include "server/system/read_file.h"
#include "tests/fuzz/targets.h"

namespace stackwire::fuzz {
namespace {

constexpr const char* kFuzzInputs = STACKWIRE_FIXTURES "/../fuzz/inputs";

/// The names of the entries of a folder, in order.
std::vector<std::string> entries_of(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

class FuzzInputs : public ::testing::TestWithParam<std::string> {
 protected:
  std::filesystem::path folder_ = std::filesystem::path(kFuzzInputs) / GetParam();
};

// A new input needs a line in outcomes.txt. The failure shows what its target makes of it.
TEST_P(FuzzInputs, HaveTheExpectedOutcomes) {
  const Bytes table = read_file(STACKWIRE_FIXTURES "/../fuzz/outcomes.txt");
  std::string expected;
  for (std::string_view lines = table.data; !lines.empty();) {
    if (const std::string_view line = take_line(lines); line.starts_with(GetParam() + "/"))
      expected.append(line).append("\n");
  }
  std::string outcomes;
  for (const std::string& name : entries_of(folder_)) {
    outcomes.append(GetParam()).append("/").append(name).append(": ");
    outcomes.append(run_target(GetParam(), read_file(folder_ / name).data)).append("\n");
  }
  EXPECT_EQ(outcomes, expected);
}

TEST_P(FuzzInputs, BreakNoInvariantWhenTheyAreDamaged) {
  for (const std::string& name : entries_of(folder_)) {
    const Bytes intact = read_file(folder_ / name);
    for (unsigned seed = 1; seed <= 24 && !intact.data.empty(); ++seed) {
      std::mt19937 random(seed);
      std::string input(intact.data);
      for (unsigned i = 0; i <= seed % 3; ++i)
        input[random() % input.size()] = static_cast<char>(random());
      if (seed % 4 == 0) input.resize(random() % input.size());
      EXPECT_NO_THROW(run_target(GetParam(), input)) << name << ", seed " << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, FuzzInputs, ::testing::ValuesIn(entries_of(kFuzzInputs)),
                         [](const ::testing::TestParamInfo<std::string>& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace stackwire::fuzz
