#pragma once

#include "profile/native/records/records.h"
#include "profile/native/resolve/address_space.h"
#include "profile/native/unwind/stack_repair.h"

namespace stackwire::native {

/// The machine frames of a sample, innermost first.
struct WalkedStack {
  std::vector<ProcessAddress> kernel_frames;
  std::vector<WalkedFrame> user_frames;
  /// Whether the outermost frames are missing.
  bool truncated = false;
  /// Whether the outermost frames were taken from an earlier stack.
  bool repaired = false;
};

/// Fills `stack` from the chain that the kernel walked, and by unwinding the copy of the stack.
/// `repair` belongs to the sample's thread.
void walk_stack(const SampleRecord& sample, AddressSpace& memory, StackRepair& repair,
                WalkedStack& stack);

/// The kernel follows the frame pointer wherever it leads, also in code that keeps none. This cuts
/// such a chain at the first address that is not code, and marks it as truncated unless it reaches
/// code that starts a thread.
void trim_to_root(WalkedStack& stack, AddressSpace& memory);

}  // namespace stackwire::native
