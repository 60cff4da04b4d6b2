#include "profile/native/unwind/stack_repair.h"

#include <algorithm>

namespace stackwire::native {
namespace {
constexpr std::size_t kRecentStacks = 16;
}  // namespace

void StackRepair::remember(const std::vector<WalkedFrame>& whole) {
  if (whole.size() < 2) return;
  // The innermost frame is left out. Its address is no call site, so no cut stack can end in it,
  // and it would make nearly every remembered stack differ.
  const std::span<const WalkedFrame> callers = std::span(whole).subspan(1);
  const auto same = [&](const auto& known) { return std::ranges::equal(known, callers); };
  if (std::ranges::any_of(recent_, same)) return;
  if (recent_.size() < kRecentStacks) {
    recent_.emplace_back(callers.begin(), callers.end());
  } else {
    recent_[oldest_++ % kRecentStacks].assign(callers.begin(), callers.end());
  }
}

bool StackRepair::repair(std::vector<WalkedFrame>& cut) const {
  if (cut.size() < 2) return false;
  std::optional<std::span<const WalkedFrame>> outer;
  for (const std::vector<WalkedFrame>& whole : recent_) {
    const auto match = std::ranges::find(whole, cut.back());
    if (match == whole.end()) continue;
    const std::span<const WalkedFrame> callers(match + 1, whole.end());
    if (outer && !std::ranges::equal(*outer, callers)) return false;
    outer = callers;
  }
  if (outer) cut.insert(cut.end(), outer->begin(), outer->end());
  return outer.has_value();
}

}  // namespace stackwire::native
