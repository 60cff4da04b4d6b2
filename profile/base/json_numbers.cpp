#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "profile/base/json_text.h"

namespace stackwire {
namespace {

constexpr std::size_t kLongestNumber = 20;

/// The four digits of each number below 10,000, a byte each.
constexpr auto kFourDigits = [] {
  std::array<std::uint32_t, 10'000> digits{};
  for (std::uint32_t i = 0; i < digits.size(); ++i) {
    digits[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
  }
  return digits;
}();

/// Node ids vary in length at random, so plain `to_chars` spends its time on mispredicted branches.
char* write_number(char* out, std::int64_t number) {
  if (number < 0 || number >= 100'000'000) [[unlikely]] {
    return std::to_chars(out, out + kLongestNumber, number).ptr;
  }
  const auto small = static_cast<std::uint32_t>(number);
  std::uint64_t digits = kFourDigits[small / 10'000] | std::uint64_t{kFourDigits[small % 10'000]}
                                                           << 32;
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  digits = (digits + 0x30303030'30303030) >> 8 * zeros;
  std::memcpy(out, &digits, sizeof digits);
  return out + 8 - zeros;
}

}  // namespace

void append_numbers(std::string& text, std::span<const std::int64_t> numbers) {
  constexpr std::size_t kAtOnce = 256;
  std::array<char, kAtOnce*(kLongestNumber + 1)> block;
  while (!numbers.empty()) {
    const std::size_t count = std::min(numbers.size(), kAtOnce);
    char* out = block.data();
    for (const std::int64_t number : numbers.first(count)) {
      out = write_number(out, number);
      *out++ = ',';
    }
    numbers = numbers.subspan(count);
    text.append(block.data(), out - block.data() - (numbers.empty() ? 1 : 0));
  }
}

}  // namespace stackwire
