#include "server/system/live_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>

namespace stackwire {

std::size_t LiveMemory::read(std::span<const Part> parts) const {
  constexpr std::size_t kPartsPerCall = 128;
  std::array<iovec, kPartsPerCall> here;
  std::array<iovec, kPartsPerCall> there;
  std::size_t total = 0;
  while (!parts.empty()) {
    const std::size_t count = std::min(parts.size(), kPartsPerCall);
    std::size_t wanted = 0;
    for (std::size_t i = 0; i < count; ++i) {
      here[i] = {parts[i].into.data(), parts[i].into.size()};
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
      there[i] = {reinterpret_cast<void*>(parts[i].address), parts[i].into.size()};
      wanted += parts[i].into.size();
    }
    const auto copied = static_cast<std::size_t>(
        std::max<ssize_t>(process_vm_readv(pid_, here.data(), count, there.data(), count, 0), 0));
    total += copied;
    if (copied < wanted) break;
    parts = parts.subspan(count);
  }
  return total;
}

}  // namespace stackwire
