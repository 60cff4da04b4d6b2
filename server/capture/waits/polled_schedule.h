#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "profile/native/records/records.h"
#include "server/capture/feed/thread_files.h"

namespace stackwire::native {

/// Works out when one thread ran and waited from the scheduler's totals for it, where there are no
/// records of its context switches. The sums are the kernel's. The order within the time between
/// two looks is not known.
class PolledSchedule {
 public:
  struct Look {
    Timestamp time;
    CpuUse use;
    /// How often it has blocked so far, apart from the times that the sampler stopped it.
    std::uint64_t waits = 0;
    bool is_blocked = false;
  };
  using Changes = std::vector<std::pair<Timestamp, SwitchRecord>>;

  /// The changes of state that are now known, in order. With `complete`, they reach up to the look.
  Changes add(const Look& look, bool complete);

 private:
  Changes settle(const Look& look);

  /// All before this look has been given out.
  std::optional<Look> settled_;
  /// The first look since then, by which the wait of `settled_` had ended, and the last.
  std::optional<Timestamp> first_look_;
  Timestamp last_look_;
};

}  // namespace stackwire::native
