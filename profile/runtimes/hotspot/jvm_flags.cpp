#include "profile/runtimes/hotspot/jvm_flags.h"

#include <algorithm>

namespace stackwire::runtimes::hotspot {

// The table is that of share/runtime/flags/jvmFlag.cpp. Its class was called Flag before 11.
JvmFlags read_flags(const VmStructs& vm, const native::ProcessMemory& memory) {
  constexpr std::uint64_t kMaxFlags = 8192;
  constexpr std::size_t kLongestWantedName = 26;
  constexpr std::uint64_t kOriginMask = 0xF;
  JvmFlags flags;
  const std::map<std::string_view, JvmFlag*> wanted = {
      {"UseCompressedOops", &flags.compressed_oops},
      {"UseCompressedClassPointers", &flags.compressed_class_pointers},
      {"UseCompactObjectHeaders", &flags.compact_headers},
      {"UseZGC", &flags.zgc},
      {"ZGenerational", &flags.generational_zgc},
      {"DebugNonSafepoints", &flags.debug_non_safepoints}};
  const Field name = vm.optional({"JVMFlag::_name", "Flag::_name"});
  const Field address = vm.optional({"JVMFlag::_addr", "Flag::_addr"});
  const Field attributes = vm.optional({"JVMFlag::_flags", "Flag::_flags"});
  const std::uint64_t stride = std::max(vm.size_of("JVMFlag"), vm.size_of("Flag"));
  const std::uint64_t count =
      read_field(memory, 0, vm.optional({"JVMFlag::numFlags", "Flag::numFlags"}));
  std::uint64_t row = read_field(memory, 0, vm.optional({"JVMFlag::flags", "Flag::flags"}));
  for (std::uint64_t left = std::min(count, kMaxFlags); left > 0; --left, row += stride) {
    const auto found =
        wanted.find(read_name(memory, read_field(memory, row, name), kLongestWantedName + 1));
    if (found == wanted.end()) continue;
    JvmFlag& flag = *found->second;
    flag.address = read_field(memory, row, address);
    flag.is_on = memory.value<std::uint8_t>(flag.address).value_or(0) != 0;
    flag.is_default = (read_field(memory, row, attributes) & kOriginMask) == 0;
  }
  return flags;
}

}  // namespace stackwire::runtimes::hotspot
