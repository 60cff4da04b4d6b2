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
    // INT64_MIN, which is no id or time, comes out as missing.
    packed_.append(size_++, pack_signed(number.value_or(INT64_MIN)));
  }

  std::optional<std::int64_t> operator[](std::size_t index) const {
    const std::uint64_t packed = packed_[index];
    return packed == 0 ? std::nullopt : std::optional(unpack_signed(packed));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  PackedNumbers packed_;
  std::size_t size_ = 0;
};

}  // namespace stackwire
