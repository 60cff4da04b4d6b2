#pragma once

namespace stackwire {

/// Asks the scheduler to give the calling thread a CPU as soon as it wakes.
void wake_promptly();

/// Confines the calling thread to one CPU. Returns false if it may not run there.
bool move_to_cpu(int cpu);

}  // namespace stackwire
