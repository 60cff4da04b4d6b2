#include "profile/model/column.h"

#include <algorithm>

namespace stackwire {
namespace {

/// A column grows by this many bytes at most. Its vector reserves more, but pages that were never
/// written cost no memory.
constexpr std::size_t kColumnStep = 4096;

}  // namespace

void PackedNumbers::widen(std::size_t rows, std::uint64_t to_fit) {
  PackedNumbers wider;
  wider.width_ = (std::bit_width(to_fit) + 7) / 8;
  wider.largest_ = UINT64_MAX >> (64 - 8 * wider.width_);
  wider.expected_rows_ = expected_rows_;
  if (expected_rows_ > rows) wider.bytes_.reserve(expected_rows_ * wider.width_ + 2 * kColumnStep);
  wider.bytes_.resize(rows * wider.width_ + sizeof to_fit);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint64_t number = (*this)[row];
    std::memcpy(wider.bytes_.data() + row * wider.width_, &number, sizeof number);
  }
  *this = std::move(wider);
}

[[gnu::noinline]] void PackedNumbers::make_room(std::size_t row, std::uint64_t number) {
  if (row == 0) {
    common_ = number;
  } else if (width_ == 0 || number > largest_) {
    widen(row, std::max(number, common_));
  } else {
    bytes_.resize(bytes_.size() + std::min(bytes_.size(), kColumnStep));
  }
}

}  // namespace stackwire
