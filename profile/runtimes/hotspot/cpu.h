#pragma once

#include "profile/native/machine/arch.h"
#include "profile/native/unwind/unwinder.h"
#include "profile/runtimes/hotspot/code_cache.h"

namespace stackwire::runtimes::hotspot {

/// A slot is a word of an interpreted frame, given in bytes below its frame pointer. These two are
/// the same on both CPUs.
inline constexpr std::uint64_t kCallersStackSlot = 8;
inline constexpr std::uint64_t kMethodSlot = 24;

/// The parts of the HotSpot reader that differ between CPUs: the frames of cpu/CPU/frame_CPU.hpp,
/// and how to unwind the JVM's generated code, which has no unwind tables.
struct JvmCpu {
  native::Arch arch = native::Arch::unknown;
  /// The interpreter keeps the address of the current bytecode in this register, and saves it in
  /// the slot before a call.
  std::uint8_t bytecode_register = 0;
  std::uint64_t bytecode_slot = 0;
  /// This slot points to the frame's local variables.
  std::uint64_t locals_slot = 0;
  /// The stack pointer in `kCallersStackSlot` lies at most this far below the frame pointer.
  std::uint64_t max_callers_stack_below = 0;

  /// Returns the rule for a frame that has made a call, and so is complete.
  native::UnwindInfo (*rule_at_call)(const CodeBlob& blob) = nullptr;
  /// Returns the rule for the frame that the sample has interrupted, which may be half built or
  /// half taken down.
  native::UnwindInfo (*rule_when_interrupted)(const CodeBlob& blob,
                                              const native::Registers& registers,
                                              const native::StackCopy& stack,
                                              const native::ProcessMemory& memory) = nullptr;
};

/// `version` is that of Java.
JvmCpu jvm_on_x86_64(int version);
JvmCpu jvm_on_aarch64(int version);

}  // namespace stackwire::runtimes::hotspot
