#pragma once

#include <cstdint>
#include <utility>

#include "profile/base/time.h"

namespace stackwire::native {

/// Counts the threads that end before their first sample. Most programs have a few, so they are
/// reported only once their CPU time adds up to something that could matter.
class MissedThreads {
 public:
  /// Takes one such thread's CPU time, and gives how many threads are now worth counting as lost.
  [[nodiscard]] std::uint64_t add(Duration cpu_time) {
    constexpr Duration kWorthALoss = std::chrono::milliseconds(10);
    ++threads_;
    time_ += cpu_time;
    if (time_ < kWorthALoss) return 0;
    time_ = {};
    return std::exchange(threads_, 0);
  }

 private:
  std::uint64_t threads_ = 0;
  Duration time_{};
};

}  // namespace stackwire::native
