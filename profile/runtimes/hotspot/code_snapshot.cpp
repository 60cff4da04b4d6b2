#include "profile/runtimes/hotspot/code_snapshot.h"

namespace stackwire::runtimes::hotspot {

const CodeSite* CodeSnapshot::add_return_address(std::uint64_t word, Jvm& jvm) {
  const std::uint64_t call = (word & jvm.code.address_mask()) - 1;
  const auto [entry, added] = places_.try_emplace(call);
  Place& place = entry->second;
  if (added) place.site = jvm.code.site_at(call, jvm.epoch);
  if (added && place.site) place.unwind = jvm.cpu.rule_at_call(*place.site->blob);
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
