#include "profile/runtimes/go/goroutine_record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "profile/base/text.h"

namespace stackwire::runtimes::go {
namespace {

/// The collector sets this bit of the status while it scans the stack.
constexpr std::uint64_t kScanBit = 0x1000;

std::string string_at(const native::ProcessMemory& memory, std::uint64_t address) {
  constexpr std::uint64_t kLongestLabel = 256;
  const auto [data, length] =
      memory.value<std::array<std::uint64_t, 2>>(address).value_or(std::array<std::uint64_t, 2>{});
  return valid_utf8(memory.bytes(data, std::min(length, kLongestLabel)).value_or(""));
}

/// From Go 1.24 the labels are a slice of pairs. Before that they are a map, of which the first
/// bucket is read: eight bytes of hashes, eight keys, and eight values.
std::map<std::string, std::string> read_labels(const native::ProcessMemory& memory,
                                               std::uint64_t address) {
  constexpr std::uint64_t kMostLabels = 8;
  constexpr std::uint64_t kStringBytes = 16;
  std::map<std::string, std::string> labels;
  const auto [first, length] =
      memory.value<std::array<std::uint64_t, 2>>(address).value_or(std::array<std::uint64_t, 2>{});
  if (length > 0 && length <= 8 * kMostLabels) {
    for (std::uint64_t i = 0; i < std::min(length, kMostLabels); ++i) {
      const std::uint64_t pair = first + 2 * kStringBytes * i;
      labels[string_at(memory, pair)] = string_at(memory, pair + kStringBytes);
    }
    return labels;
  }
  constexpr std::uint8_t kLeastHash = 5;
  const std::uint64_t bucket = memory.value<std::uint64_t>(first + 16).value_or(0);
  for (std::uint64_t i = 0; bucket != 0 && i < kMostLabels; ++i) {
    if (memory.value<std::uint8_t>(bucket + i).value_or(0) < kLeastHash) continue;
    const std::uint64_t key = bucket + kMostLabels + kStringBytes * i;
    labels[string_at(memory, key)] = string_at(memory, key + kStringBytes * kMostLabels);
  }
  return labels;
}

}  // namespace

std::optional<GoroutineRecord> GoroutineRecord::read(const native::ProcessMemory& memory,
                                                     std::uint64_t address) {
  constexpr std::size_t kSelfWord = 9;
  const auto words = memory.value<decltype(words_)>(address);
  if (!words || words->at(kSelfWord) != address) return std::nullopt;
  GoroutineRecord record;
  record.words_ = *words;
  // The status is a small number. It is one word later in Go 1.23 and 1.24, and follows a pointer.
  record.status_word_ = words->at(18) != 0 && words->at(18) < 2 * kScanBit ? 18 : 19;
  return record;
}

GoroutineRecord::Status GoroutineRecord::status() const {
  return static_cast<Status>(words_.at(status_word_) & ~kScanBit);
}

std::uint64_t GoroutineRecord::labels(native::AddressRange code) const {
  // `gopc`, `ancestors` and `startpc` follow each other, and `labels` is six words after those.
  constexpr std::size_t kFromCreatorToLabels = 8;
  const auto is_code = [&](std::size_t i) {
    return code.start <= words_.at(i) && words_.at(i) < code.end;
  };
  for (std::size_t i = status_word_ + 6; i + kFromCreatorToLabels < words_.size(); ++i) {
    if (is_code(i) && is_code(i + 2)) return words_.at(i + kFromCreatorToLabels);
  }
  return 0;
}

std::string GoroutineRecord::name(const native::ProcessMemory& memory,
                                  native::AddressRange code) const {
  std::string numbered = fmt::format("goroutine {}", id());
  const std::uint64_t address = labels(code);
  if (address == 0) return numbered;
  std::vector<std::string> others;
  for (const auto& [key, value] : read_labels(memory, address)) {
    if ((key == "task" || key == "name") && !value.empty()) return value;
    others.push_back(fmt::format("{}={}", key, value));
  }
  return others.empty() ? numbered : fmt::format("{} ({})", numbered, fmt::join(others, ", "));
}

}  // namespace stackwire::runtimes::go
