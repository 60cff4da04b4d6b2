#include "profile/native/symbols/replaced_code.h"

#include <algorithm>

namespace stackwire::native {

std::size_t ReplacedCode::bytes_of(const Entry& entry) {
  constexpr std::size_t kNodeBytes = 96;  // The tree's links, two keys and the allocator's headers.
  return kNodeBytes + sizeof entry + entry.name.size();
}

void ReplacedCode::add(std::uint64_t start, Entry entry) {
  longest_ = std::max(longest_, entry.end - start);
  bytes_ += bytes_of(entry);
  in_order_.emplace_back(start, entry.line);
  entries_.emplace(in_order_.back(), std::move(entry));
}

void ReplacedCode::drop_oldest() {
  bytes_ -= bytes_of(entries_.extract(in_order_.front()).mapped());
  in_order_.pop_front();
}

bool ReplacedCode::drop_until(std::optional<Timestamp> time, std::uint64_t line) {
  const std::size_t before = in_order_.size();
  while (!empty()) {
    const Entry& oldest = entries_.at(in_order_.front());
    if (oldest.next_line > line && !(time && oldest.replaced_by && *oldest.replaced_by <= *time))
      break;
    drop_oldest();
  }
  return in_order_.size() != before;
}

void ReplacedCode::shrink_to(std::size_t bytes) {
  while (bytes_ > bytes) drop_oldest();
}

std::vector<const ReplacedCode::Entry*> ReplacedCode::at(std::uint64_t address) const {
  // The search is bounded, so that a map which reuses one range all the time stays quick to read.
  constexpr int kMostSearched = 1024;
  std::vector<const Entry*> found;
  auto entry = entries_.upper_bound({address, UINT64_MAX});
  for (int left = kMostSearched; left > 0 && entry != entries_.begin(); --left) {
    if (address - (--entry)->first.first >= longest_) break;
    if (address < entry->second.end) found.push_back(&entry->second);
  }
  std::ranges::sort(found, {}, &Entry::line);
  return found;
}

}  // namespace stackwire::native
