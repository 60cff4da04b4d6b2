#pragma once

#include "profile/runtimes/hotspot/vm_structs.h"

namespace stackwire::runtimes::hotspot {

/// A boolean option of the JVM, such as `-XX:+UseZGC`.
struct JvmFlag {
  /// The address is 0 if this version does not have the option.
  std::uint64_t address = 0;
  bool is_on = false;
  /// It is false if the user or the JVM has chosen the value.
  bool is_default = true;
};

/// The options that change what the reader finds.
struct JvmFlags {
  JvmFlag compressed_oops, compressed_class_pointers, compact_headers, zgc, generational_zgc;
  JvmFlag debug_non_safepoints;
};

JvmFlags read_flags(const VmStructs& vm, const native::ProcessMemory& memory);

}  // namespace stackwire::runtimes::hotspot
