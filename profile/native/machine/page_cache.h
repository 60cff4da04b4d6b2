#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <vector>

#include "profile/native/machine/process_memory.h"

namespace stackwire::native {

/// Caches the memory of a process in blocks, called pages here, because a system call for each word
/// of a runtime's objects would be far slower. Unlike other `ProcessMemory`, it is not thread-safe.
class PageCache final : public ProcessMemory {
 public:
  /// `page_bytes` is a power of two up to 4096, so that it divides the kernel's page size on every
  /// CPU. The `likely` pages are fetched with one call.
  PageCache(const ProcessMemory& memory, std::size_t page_bytes,
            const std::vector<std::uint64_t>& likely = {});

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override;

  /// Returns 0 if the value is not aligned or not mapped.
  template <class Value = std::uint64_t>
  [[nodiscard]] Value at(std::uint64_t address) const {
    Value found = 0;
    const char* bytes = bytes_at(address);
    if (bytes != nullptr && address % sizeof found == 0) std::memcpy(&found, bytes, sizeof found);
    return found;
  }

  /// Drops all cached pages, and fetches the `likely` ones with one call.
  void refresh(const std::vector<std::uint64_t>& likely = {});
  /// Returns the first pages that were read, to be passed as `likely` the next time.
  std::vector<std::uint64_t> take_used() { return std::move(used_); }

 private:
  struct Page {
    /// The page's position in `bytes_`.
    std::size_t offset = 0;
    bool is_mapped = true;
    bool is_used = false;
  };

  /// Returns null if the address is not mapped. The result is valid until the next call.
  const char* bytes_at(std::uint64_t address) const;
  void clear() const;
  std::span<char> add_page(Page& page) const;

  const ProcessMemory& memory_;
  std::size_t page_bytes_;
  mutable boost::unordered_flat_map<std::uint64_t, Page> pages_;
  mutable std::vector<char> bytes_;
  mutable std::size_t filled_ = 0;
  mutable std::vector<std::uint64_t> used_;
};

}  // namespace stackwire::native
