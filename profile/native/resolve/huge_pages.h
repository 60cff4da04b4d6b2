#pragma once

#include <cstdint>

namespace stackwire::native {

/// Node.js with `--use-largepages=on`, and other programs, copy most of their code to anonymous
/// huge pages at the same addresses. That leaves a hole of whole huge pages between two mappings of
/// the file, which still describes the code. The arguments are the ends of the anonymous memory,
/// and the offsets in the file at which the mapping before it ends and the one after it begins.
constexpr bool is_code_moved_to_huge_pages(std::uint64_t start, std::uint64_t end,
                                           std::uint64_t offset_before,
                                           std::uint64_t offset_after) {
  constexpr std::uint64_t kHugePageBytes = std::uint64_t{2} << 20;
  return start % kHugePageBytes == 0 && end % kHugePageBytes == 0 &&
         offset_after - offset_before == end - start;
}

}  // namespace stackwire::native
