#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace stackwire::heap {

/// The addresses of the sampled blocks that a process holds. Every `free` looks here, so a miss
/// costs one load. It takes no lock, and all zeros is the empty set.
class AddressSet {
 public:
  /// Returns false if there is no room, which begins to happen at about 60,000 addresses.
  bool insert(std::uintptr_t address) {
    const std::size_t bucket = bucket_of(address);
    for (std::atomic<std::uintptr_t>& cell : cells_[bucket]) {
      std::uintptr_t found = 0;
      if (cell.compare_exchange_strong(found, address)) {
        counts_[bucket].fetch_add(1);
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool may_contain(std::uintptr_t address) const {
    return counts_[bucket_of(address)].load(std::memory_order_relaxed) != 0;
  }

  /// Returns whether the address was there.
  bool erase(std::uintptr_t address) {
    const std::size_t bucket = bucket_of(address);
    for (std::atomic<std::uintptr_t>& cell : cells_[bucket]) {
      std::uintptr_t found = cell.load(std::memory_order_relaxed);
      if (found == address && address != 0 && cell.compare_exchange_strong(found, 0)) {
        counts_[bucket].fetch_sub(1);
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr int kBucketBits = 15;

  static std::size_t bucket_of(std::uintptr_t address) {
    return (address * 0x9e3779b97f4a7c15U) >> (64 - kBucketBits);
  }

  std::array<std::atomic<std::uint8_t>, 1 << kBucketBits> counts_;
  /// A bucket is one cache line.
  alignas(64) std::array<std::array<std::atomic<std::uintptr_t>, 8>, 1 << kBucketBits> cells_;
};

}  // namespace stackwire::heap
