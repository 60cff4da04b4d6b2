#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_map>
#include <utility>
#include <vector>

#include "profile/native/machine/process_memory.h"

namespace stackwire::runtimes::cpython {

/// The memory that is read for one sample, in small pages. The thread waits meanwhile, so the pages
/// that its last sample needed are fetched with one system call.
class Pages {
 public:
  Pages(const native::ProcessMemory& memory, const std::vector<std::uint64_t>& likely)
      : memory_(memory) {
    std::vector<native::ProcessMemory::Part> parts;
    parts.reserve(likely.size());
    for (const std::uint64_t start : likely) parts.push_back({start, pages_[start].bytes});
    for (std::size_t i = memory_.read(parts) / kBytes; i < likely.size(); ++i)
      pages_.erase(likely[i]);
  }

  /// The value must be aligned. 0 if it is not mapped.
  template <class Value = std::uint64_t>
  Value at(std::uint64_t address) {
    const std::uint64_t start = address / kBytes * kBytes;
    const auto [page, is_new] = pages_.try_emplace(start);
    if (is_new) page->second.is_mapped = memory_.fill(start, page->second.bytes);
    if (!page->second.is_mapped) return 0;
    if (!std::exchange(page->second.is_used, true)) used_.push_back(start);
    Value value = 0;
    if (address % sizeof value == 0)
      std::memcpy(&value, page->second.bytes.data() + (address - start), sizeof value);
    return value;
  }

  std::vector<std::uint64_t> take_used() {
    constexpr std::size_t kMostFetchedAtOnce = 256;
    used_.resize(std::min(used_.size(), kMostFetchedAtOnce));
    return std::move(used_);
  }

 private:
  static constexpr std::uint64_t kBytes = 1024;

  struct Page {
    std::array<char, kBytes> bytes{};
    bool is_mapped = true;
    bool is_used = false;
  };

  const native::ProcessMemory& memory_;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::vector<std::uint64_t> used_;
};

}  // namespace stackwire::runtimes::cpython
