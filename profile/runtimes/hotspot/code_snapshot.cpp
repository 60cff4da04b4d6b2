#include "profile/runtimes/hotspot/code_snapshot.h"

#include "profile/runtimes/hotspot/frame_rules.h"

namespace stackwire::runtimes::hotspot {

const CodeSite* CodeSnapshot::add_return_address(std::uint64_t word, CodeCache& code,
                                                 std::uint64_t epoch) {
  const auto [entry, added] = places_.try_emplace(word - 1);
  Place& place = entry->second;
  if (added) place.site = code.site_at(word - 1, epoch);
  if (added && place.site) place.unwind = rule_at_call(*place.site->blob);
  return place.site.get();
}

void CodeSnapshot::add_method(std::uint64_t address, JavaMethods& methods, std::uint64_t epoch) {
  const auto [entry, added] = methods_.try_emplace(address);
  if (added) entry->second = methods.at(address, epoch);
}

const CodeSnapshot::Place* CodeSnapshot::place_at(std::uint64_t address) const {
  const auto found = places_.find(address);
  return found != places_.end() && found->second.site ? &found->second : nullptr;
}

const JavaMethod* CodeSnapshot::method_at(std::uint64_t address) const {
  const auto found = methods_.find(address);
  return found != methods_.end() ? found->second.get() : nullptr;
}

}  // namespace stackwire::runtimes::hotspot
