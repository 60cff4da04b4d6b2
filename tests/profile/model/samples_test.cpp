#include "profile/model/samples.h"

#include <gtest/gtest.h>

#include <random>

namespace stackwire {
namespace {

TEST(Columns, KeepEveryNumberAsTheyWiden) {
  std::mt19937_64 random(1);
  PackedNumbers column;
  std::vector<std::uint64_t> numbers(5, 300);
  for (int bits = 1; bits <= 64; ++bits) {
    for (int i = 0; i < 100; ++i) numbers.push_back(random() >> (64 - bits));
  }
  for (std::size_t row = 0; row < numbers.size(); ++row) column.append(row, numbers[row]);
  for (std::size_t row = 0; row < numbers.size(); ++row) ASSERT_EQ(column[row], numbers[row]);
}

TEST(Columns, ASampleWithAValueAndLabelsFillsAtMost24Bytes) {
  constexpr std::uint32_t kCount = 100'000;
  Samples samples;
  for (std::uint32_t i = 0; i < kCount; ++i) {
    samples.push_back({Timestamp(Duration(i)), StackId{i * 100}, Duration(i * 40'000L), 1,
                       i * 10'000L, LabelSetId{i}, i % 2 == 0});
  }
  EXPECT_LE(samples.bytes(), 24 * kCount);
}

}  // namespace
}  // namespace stackwire
