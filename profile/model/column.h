#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include "profile/base/time.h"

namespace stackwire {

/// A list of numbers, each stored in as few bytes as the largest needs. While all are equal, they
/// take no storage.
class PackedNumbers {
 public:
  std::uint64_t operator[](std::size_t row) const {
    if (width_ == 0) return common_;
    std::uint64_t word = 0;
    std::memcpy(&word, bytes_.data() + row * width_, sizeof word);
    return word & largest_;
  }

  /// `row` is the number of rows so far.
  void append(std::size_t row, std::uint64_t number) {
    if (width_ == 0 && number == common_) return;
    if (number > largest_ || bytes_.size() < row * width_ + sizeof number) make_room(row, number);
    if (width_ != 0) std::memcpy(bytes_.data() + row * width_, &number, sizeof number);
  }

  /// Sets how many rows to reserve once the numbers differ and need storage.
  void expect(std::size_t rows) { expected_rows_ = rows; }

  [[nodiscard]] bool varies_from(std::uint64_t number) const {
    return width_ != 0 || common_ != number;
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }

 private:
  static_assert(std::endian::native == std::endian::little);

  void widen(std::size_t rows, std::uint64_t to_fit);
  void make_room(std::size_t row, std::uint64_t number);

  std::uint64_t common_ = 0;
  std::uint64_t largest_ = 0;
  std::size_t width_ = 0;
  std::size_t expected_rows_ = 0;
  /// The buffer is padded at its end, so that eight bytes can be read at once at every row.
  std::vector<char> bytes_;
};

/// One field of a thread's samples.
template <class T>
class Column {
 public:
  T operator[](std::size_t row) const { return static_cast<T>(numbers_[row]); }
  /// `row` is the number of rows so far.
  void append(std::size_t row, T value) { numbers_.append(row, number_of(value)); }
  void expect(std::size_t rows) { numbers_.expect(rows); }
  /// Whether any row holds something other than `value`.
  [[nodiscard]] bool varies_from(T value) const { return numbers_.varies_from(number_of(value)); }
  [[nodiscard]] std::size_t bytes() const { return numbers_.bytes(); }

 private:
  static std::uint64_t number_of(Duration length) { return length.count(); }
  static std::uint64_t number_of(auto value) { return static_cast<std::uint64_t>(value); }

  PackedNumbers numbers_;
};

/// Protobuf's ZigZag encoding keeps small negative values short. Adding 1 makes `INT64_MIN` 0.
inline std::uint64_t pack_signed(std::int64_t value) {
  return ((static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63)) + 1;
}
inline std::int64_t unpack_signed(std::uint64_t packed) {
  --packed;
  return static_cast<std::int64_t>((packed >> 1) ^ (0 - (packed & 1)));
}

}  // namespace stackwire
