#include "server/capture/perf/stack_holes.h"

#include <unistd.h>

#include <algorithm>

#include "server/system/live_memory.h"
#include "server/system/procfs.h"

namespace stackwire {
namespace {

/// The end of the mapping that holds `address`, or 0.
std::uint64_t end_of_mapping(int pid, std::uint64_t address) {
  for (const procfs::Map& map : procfs::all_maps(pid)) {
    if (map.start <= address && address < map.end) return map.end;
  }
  return 0;
}

}  // namespace

void StackHoles::note(int pid, const native::SampleRecord& sample) {
  constexpr std::uint64_t kLargestCopy = 64 << 10;
  constexpr std::size_t kMostEnds = 16'384;
  // Most copies simply end at the top of the stack. Waiting for several spares short-lived
  // processes the check.
  constexpr std::uint8_t kCopiesToCheck = 3;
  if (sample.user_arch == native::Arch::unknown || sample.stack.empty()) return;
  const std::uint64_t start =
      native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers)
          .get(native::traits_of(sample.user_arch).stack_pointer)
          .value_or(0);
  const std::uint64_t end = start + sample.stack.size();
  if (end % getpagesize() != 0) return;
  if (ends_.size() >= kMostEnds) ends_.clear();
  std::uint8_t& copies = ends_[{pid, end}];
  if (copies == kCopiesToCheck) return;
  if (++copies < kCopiesToCheck) return;
  // What lies above a stack may be a file or a device, which must be left alone.
  const std::uint64_t top = std::min(end_of_mapping(pid, start), start + kLargestCopy);
  if (top > end) static_cast<void>(LiveMemory(pid).bytes(end, top - end));
}

}  // namespace stackwire
