#pragma once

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
  void add(std::int64_t number) {
    constexpr std::size_t kLongest = 21;
    if (text_.size() - size_ < kLongest) text_.resize(2 * text_.size() + kLongest);
    char* const start = text_.data() + size_;
    char* const end = number >= 0 && number < 100'000'000
                          ? write_short(start, static_cast<std::uint64_t>(number))
                          : std::to_chars(start, start + kLongest, number).ptr;
    *end = ',';
    size_ += end + 1 - start;
  }

  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view text() const { return {text_.data(), size_ == 0 ? 0 : size_ - 1}; }

 private:
  /// Node ids vary in length at random, so `to_chars` spends its time on wrong branches. This
  /// divides all eight digits side by side in one word, by 10,000, 100 and 10, and has none.
  static char* write_short(char* out, std::uint64_t number) {
    std::uint64_t digits = number / 10'000 | number % 10'000 << 32;
    std::uint64_t high = (digits * 10'486 >> 20) & 0x7F'0000007F;
    digits = high | (digits - 100 * high) << 16;
    high = (digits * 103 >> 10) & 0xF'000F'000F'000F;
    digits = high | (digits - 10 * high) << 8;
    const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
    digits = (digits + 0x30303030'30303030) >> 8 * zeros;
    std::memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
  }

  std::vector<char> text_;
  std::size_t size_ = 0;
};

}  // namespace stackwire
