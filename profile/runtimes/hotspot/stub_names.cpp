#include "profile/runtimes/hotspot/stub_names.h"

#include <array>

namespace stackwire::runtimes::hotspot {

const StubNames::Stub* StubNames::find(const Stubs& stubs, std::uint64_t address) {
  const auto found = stubs.upper_bound(address);
  return found != stubs.end() && found->second.start <= address ? &found->second : nullptr;
}

StubNames::Stubs StubNames::read_list(std::uint64_t first, native::AddressRange code_cache) const {
  constexpr int kMaxStubs = 4096;
  const std::size_t start = start_word();
  Stubs stubs;
  std::uint64_t next = first;
  for (int i = 0; next != 0 && i < kMaxStubs; ++i) {
    const auto entry = memory_.value<std::array<std::uint64_t, 6>>(next);
    if (!entry || (*entry)[start] < code_cache.start || (*entry)[start] >= code_cache.end) break;
    if ((*entry)[start + 1] > (*entry)[start])
      stubs[(*entry)[start + 1]] = {(*entry)[start], (*entry)[2]};
    next = (*entry)[0];
  }
  return stubs;
}

/// The tables do not describe the list, and libjvm may have no symbols. But the linker puts the
/// variables of stubCodeGenerator.cpp near those of stubRoutines.cpp, and the right list is the one
/// that has the call stub.
std::uint64_t StubNames::find_list_variable(native::AddressRange code_cache) const {
  constexpr std::uint64_t kMaxDistance = 32 << 10;
  const std::uint64_t neighbor = layout_.call_stub_return.offset;
  const std::uint64_t in_call_stub = read_field(memory_, 0, layout_.call_stub_return);
  for (std::uint64_t distance = 8; distance < kMaxDistance; distance += 8) {
    for (const std::uint64_t variable : {neighbor - distance, neighbor + distance}) {
      const std::uint64_t first = memory_.value<std::uint64_t>(variable).value_or(0);
      const bool is_code = first >= code_cache.start && first < code_cache.end;
      if (!is_code && find(read_list(first, code_cache), in_call_stub) != nullptr) return variable;
    }
  }
  return 0;
}

std::string StubNames::name_at(std::uint64_t address, native::AddressRange code_cache) {
  if (!list_variable_) list_variable_ = find_list_variable(code_cache);
  if (find(stubs_, address) == nullptr && *list_variable_ != 0) {
    // A compiler thread adds the intrinsics while the program already runs. The end of the newest
    // stub is 0 until it is complete, so the list is read again until that one is known too.
    const std::uint64_t first = memory_.value<std::uint64_t>(*list_variable_).value_or(first_);
    const bool is_complete = memory_.value<std::uint64_t>(first + 8 * (start_word() + 1)) != 0;
    if (first != first_) stubs_.merge(read_list(first, code_cache));
    if (is_complete) first_ = first;
  }
  const Stub* stub = find(stubs_, address);
  return stub == nullptr ? "" : read_name(memory_, stub->name);
}

}  // namespace stackwire::runtimes::hotspot
