#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "profile/base/budget.h"

namespace stackwire::json {

/// Calls `visit(number)` for each item of the array at `text`, and returns whether it reached the
/// end. It stops at anything but an integer of up to 7 digits with no space around it. Such arrays
/// are most of a cpuprofile, and this reads them four times as fast as simdjson's iterator. The
/// text must be padded, as `Bytes` are.
bool for_each_plain_integer(const char* text, const auto& visit) {
  if (*text != '[') return false;
  do {
    const bool negative = *++text == '-';
    if (negative) ++text;
    std::uint64_t digits = 0;
    std::memcpy(&digits, text, sizeof digits);
    digits ^= 0x30303030'30303030;
    const int length =
        std::countr_zero((digits | (digits + 0x76767676'76767676)) & 0x80808080'80808080) / 8;
    if (length == 0 || length == 8) return false;
    text += length;
    if (*text != ',' && *text != ']') return false;
    // Adjacent digits are combined in parallel within the word: into pairs, then fours, then all
    // eight.
    digits <<= 8 * (8 - length);
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF'00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF'0000FFFF;
    const auto number = static_cast<std::int64_t>((digits * 10'000 + (digits >> 32)) & 0xFFFFFFFF);
    budget::spend();
    visit(negative ? -number : number);
  } while (*text == ',');
  return true;
}

}  // namespace stackwire::json
