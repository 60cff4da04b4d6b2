#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace stackwire {

/// The text between the brackets of a JSON array of integers. Most of a trace is these.
class JsonNumbers {
 public:
  [[gnu::always_inline]] void add(std::int64_t number) {
    if (text_.size() - size_ < kLongest) grow();
    char* const start = text_.data() + size_;
    char* const end = number >= 0 && number < 100'000'000
                          ? write_short(start, static_cast<std::uint32_t>(number))
                          : write_long(start, number);
    *end = ',';
    size_ += end + 1 - start;
  }

  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view text() const { return {text_.data(), size_ == 0 ? 0 : size_ - 1}; }

 private:
  static constexpr std::size_t kLongest = 21;

  [[gnu::noinline]] void grow() { text_.resize(2 * text_.size() + kLongest); }
  [[gnu::noinline]] static char* write_long(char* out, std::int64_t number) {
    return std::to_chars(out, out + kLongest, number).ptr;
  }

  /// The four digits of each number below 10,000, a byte each.
  static constexpr auto kDigits = [] {
    std::array<std::uint32_t, 10'000> digits{};
    for (std::uint32_t i = 0; i < digits.size(); ++i) {
      digits[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
    }
    return digits;
  }();

  /// Node ids vary in length at random, so `to_chars` spends its time on wrong branches.
  static char* write_short(char* out, std::uint32_t number) {
    std::uint64_t digits = kDigits[number / 10'000] | std::uint64_t{kDigits[number % 10'000]} << 32;
    const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
    digits = (digits + 0x30303030'30303030) >> 8 * zeros;
    std::memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
  }

  std::vector<char> text_;
  std::size_t size_ = 0;
};

}  // namespace stackwire
