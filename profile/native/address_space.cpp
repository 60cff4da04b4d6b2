#include "profile/native/address_space.h"

#include <algorithm>

namespace stackwire::native {

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return;
  const auto first = std::ranges::upper_bound(mappings_, mapping.start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(mappings_, mapping.end, {}, &Mapping::start);
  if (std::any_of(first, last, [](const Mapping& old) { return old.binary != nullptr; }))
    seen_ = {};
  std::vector<Mapping> pieces = {mapping};
  if (first != last && first->start < mapping.start) {
    pieces.insert(pieces.begin(), {first->start, mapping.start, first->offset, first->binary});
  }
  if (first != last && std::prev(last)->end > mapping.end) {
    const Mapping& cut = *std::prev(last);
    pieces.push_back({mapping.end, cut.end, cut.offset_of(mapping.end), cut.binary});
  }
  mappings_.insert(mappings_.erase(first, last), pieces.begin(), pieces.end());
}

const Mapping* AddressSpace::find(ProcessAddress address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  return found == mappings_.end() || address < found->start ? nullptr : &*found;
}

const UnwindInfo* AddressSpace::unwind_info(ProcessAddress address) {
  static const UnwindInfo no_tables;
  if (const auto seen = seen_.find(address); seen != seen_.end()) return seen->second;
  const Mapping* mapping = find(address);
  if (mapping == nullptr) return nullptr;
  if (mapping->binary == nullptr) return &no_tables;
  return seen_[address] = &mapping->binary->unwind_info(mapping->offset_of(address));
}

AddressSpace AddressSpace::forked() const {
  AddressSpace child;
  child.mappings_ = mappings_;
  return child;
}

}  // namespace stackwire::native
