#include "profile/native/machine/page_cache.h"

#include <algorithm>
#include <utility>

namespace stackwire::native {

PageCache::PageCache(const ProcessMemory& memory, std::size_t page_bytes,
                     const std::vector<std::uint64_t>& likely)
    : memory_(memory), page_bytes_(page_bytes) {
  refresh(likely);
}

void PageCache::refresh(const std::vector<std::uint64_t>& likely) {
  clear();
  bytes_.resize(std::max(bytes_.size(), likely.size() * page_bytes_));
  std::vector<Part> parts;
  parts.reserve(likely.size());
  for (const std::uint64_t start : likely) parts.push_back({start, add_page(pages_[start])});
  for (std::size_t i = memory_.read(parts) / page_bytes_; i < likely.size(); ++i)
    pages_.erase(likely[i]);
}

void PageCache::clear() const {
  pages_.clear();
  used_.clear();
  filled_ = 0;
}

std::span<char> PageCache::add_page(Page& page) const {
  page.offset = std::exchange(filled_, filled_ + page_bytes_);
  bytes_.resize(std::max(bytes_.size(), filled_));
  return std::span(bytes_).subspan(page.offset, page_bytes_);
}

const char* PageCache::bytes_at(std::uint64_t address) const {
  constexpr std::size_t kMostBytesKept = std::size_t{8} << 20;
  // This many pages hold the frames of the deepest script stack that is read.
  constexpr std::size_t kMostFetchedAtOnce = 2048;
  const std::uint64_t start = address & ~(page_bytes_ - 1);
  // Readers follow null pointers freely, and no system call is needed to refuse them.
  if (start == 0) return nullptr;
  if (filled_ >= kMostBytesKept) clear();
  const auto [entry, is_new] = pages_.try_emplace(start);
  Page& page = entry->second;
  if (is_new) page.is_mapped = memory_.fill(start, add_page(page));
  if (!page.is_mapped) return nullptr;
  if (!std::exchange(page.is_used, true) && used_.size() < kMostFetchedAtOnce)
    used_.push_back(start);
  return bytes_.data() + page.offset + (address - start);
}

std::size_t PageCache::read(std::span<const Part> parts) const {
  std::size_t total = 0;
  for (const Part& part : parts) {
    // A table is read once, and one call for all of it is quicker than one for each page.
    std::size_t done = part.into.size() > 2 * page_bytes_ ? memory_.read({&part, 1}) : 0;
    while (done < part.into.size()) {
      const std::uint64_t address = part.address + done;
      const char* bytes = bytes_at(address);
      if (bytes == nullptr) return total + done;
      const std::size_t count =
          std::min(part.into.size() - done, page_bytes_ - address % page_bytes_);
      std::memcpy(part.into.data() + done, bytes, count);
      done += count;
    }
    total += done;
  }
  return total;
}

}  // namespace stackwire::native
