#pragma once

#include "profile/native/machine/arch.h"
#include "profile/native/unwind/unwinder.h"
#include "profile/runtimes/hotspot/code_cache.h"

/// How to unwind the JVM's own code on x86-64, which has no unwind tables. The frames are those of
/// cpu/x86/frame_x86.hpp.
namespace stackwire::runtimes::hotspot {

/// What an interpreted frame holds, in bytes below its frame pointer.
inline constexpr std::uint64_t kCallersStackSlot = 8;
inline constexpr std::uint64_t kMethodSlot = 24;
constexpr std::uint64_t bytecode_slot(int version) { return version == 8 ? 56 : 64; }

/// For a frame that has made a call, and so is complete.
native::UnwindInfo rule_at_call(const CodeBlob& blob);

/// For the frame that the sample has interrupted, which may be half built or half taken down.
native::UnwindInfo rule_when_interrupted(const CodeBlob& blob, const native::Registers& registers,
                                         const native::ProcessMemory& memory);

}  // namespace stackwire::runtimes::hotspot
