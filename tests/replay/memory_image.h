#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "profile/native/machine/process_memory.h"

namespace stackwire::replay {

/// The parts of a process's memory that were fetched. Everything else is unmapped.
class MemoryImage final : public native::ProcessMemory {
 public:
  void write(std::uint64_t address, std::string_view bytes) {
    if (bytes.empty()) return;
    auto run = runs_.upper_bound(address);
    if (run != runs_.begin() && end_of(*std::prev(run)) >= address) {
      --run;
    } else {
      run = runs_.emplace_hint(run, address, "");
    }
    const std::uint64_t end = address + bytes.size();
    run->second.replace(address - run->first, bytes.size(), bytes);
    for (auto next = std::next(run); next != runs_.end() && next->first <= end;
         next = runs_.erase(next)) {
      if (end_of(*next) > end) run->second.append(next->second, end - next->first);
    }
  }

  /// Fills the rest of each 1 KiB block around a range with zeros, so that a reader which fetches
  /// whole blocks finds the bytes that were recorded in them.
  void map_blocks(std::uint64_t address, std::size_t size) {
    constexpr std::size_t kBlockBytes = 1024;
    for (std::uint64_t at = address / kBlockBytes * kBlockBytes; at < address + size;
         at += kBlockBytes) {
      if (from(at).size() < kBlockBytes) write(at, std::string(kBlockBytes, '\0'));
    }
  }

  /// The bytes from `address` to the end of their run.
  [[nodiscard]] std::string_view from(std::uint64_t address) const {
    const auto next = runs_.upper_bound(address);
    if (next == runs_.begin() || end_of(*std::prev(next)) <= address) return {};
    return std::string_view(std::prev(next)->second).substr(address - std::prev(next)->first);
  }

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    std::size_t total = 0;
    for (const Part& part : parts) {
      const std::size_t count = from(part.address).copy(part.into.data(), part.into.size());
      total += count;
      if (count < part.into.size()) break;
    }
    return total;
  }

  /// The runs of bytes, by address. No two runs touch.
  [[nodiscard]] const std::map<std::uint64_t, std::string>& runs() const { return runs_; }

 private:
  static std::uint64_t end_of(const std::pair<const std::uint64_t, std::string>& run) {
    return run.first + run.second.size();
  }

  std::map<std::uint64_t, std::string> runs_;
};

}  // namespace stackwire::replay
