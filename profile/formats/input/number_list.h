#pragma once

#include <optional>

#include "profile/model/column.h"

namespace stackwire {

/// Holds a long array of integers until the rest of the file has been read. An entry may be
/// missing. Small numbers take one or two bytes.
class NumberList {
 public:
  void expect(std::size_t count) { packed_.expect(count); }

  void push_back(std::optional<std::int64_t> number) {
    // INT64_MIN is never a valid id or time, so it marks a missing entry.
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
