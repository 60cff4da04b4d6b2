#pragma once

#include <optional>

#include "profile/model/column.h"

namespace stackwire {

/// A long array of a file, held until the rest is read. An entry may be missing, and one that is
/// near zero takes a byte or two.
class NumberList {
 public:
  void expect(std::size_t count) { packed_.expect(count); }

  void push_back(std::optional<std::int64_t> number) {
    // The sign goes into the lowest bit. INT64_MIN, which is no id or time, comes out as missing.
    const std::int64_t value = number.value_or(INT64_MIN);
    packed_.append(size_++, ((static_cast<std::uint64_t>(value) << 1) ^ (value >> 63)) + 1);
  }

  std::optional<std::int64_t> operator[](std::size_t index) const {
    const std::uint64_t code = packed_[index] - 1;
    if (code == UINT64_MAX) return std::nullopt;
    return static_cast<std::int64_t>((code >> 1) ^ -(code & 1));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  PackedNumbers packed_;
  std::size_t size_ = 0;
};

}  // namespace stackwire
