#include "profile/native/resolve/address_space.h"

#include <algorithm>

#include "profile/native/resolve/huge_pages.h"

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
  const auto added = mappings_.insert(mappings_.erase(first, last), pieces.begin(), pieces.end());
  restore_moved_code(added - mappings_.begin(), pieces.size());
  if (mapping.binary == nullptr) join_anonymous(added - mappings_.begin(), pieces.size());
}

void AddressSpace::restore_moved_code(std::size_t first, std::size_t count) {
  for (std::size_t i = std::max<std::size_t>(first, 2) - 1;
       i <= first + count && i + 1 < mappings_.size(); ++i) {
    const Mapping& before = mappings_[i - 1];
    Mapping& hole = mappings_[i];
    const Mapping& after = mappings_[i + 1];
    if (hole.binary == nullptr && before.binary != nullptr && before.binary == after.binary &&
        before.end == hole.start && hole.end == after.start &&
        is_code_moved_to_huge_pages(raw(hole.start), raw(hole.end),
                                    raw(before.offset_of(before.end)), raw(after.offset))) {
      hole = {hole.start, hole.end, before.offset_of(before.end), before.binary};
    }
  }
}

void AddressSpace::join_anonymous(std::size_t first, std::size_t count) {
  for (std::size_t i = std::min(first + count, mappings_.size() - 1);
       i >= std::max<std::size_t>(first, 1); --i) {
    Mapping& before = mappings_[i - 1];
    const Mapping& after = mappings_[i];
    if (before.binary != nullptr || after.binary != nullptr || before.end != after.start) continue;
    before.end = after.end;
    mappings_.erase(mappings_.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

void AddressSpace::list_binaries(std::set<const Binary*>& binaries) const {
  for (const Mapping& mapping : mappings_) binaries.insert(mapping.binary);
}

std::string_view AddressSpace::unread_jit() const {
  for (const Mapping& mapping : mappings_) {
    const std::string_view runtime = mapping.binary != nullptr ? mapping.binary->unread_jit() : "";
    if (!runtime.empty()) return runtime;
  }
  return {};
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
