#pragma once

#include "profile/formats/gecko/content.h"

namespace stackwire::gecko {

/// Each sample's time in milliseconds.
std::vector<std::optional<double>> sample_times(const Table& samples);

/// The length of one unit of `threadCPUDelta`. That column has the CPU time that a thread used
/// since its previous sample.
struct CpuScale {
  double milliseconds = 0;
  /// Whether the unit is cycles, whose rate had to be taken from the samples themselves.
  bool is_estimate = false;
};

/// Returns `nullopt` if the profile does not measure CPU time.
std::optional<CpuScale> cpu_scale_of(const std::deque<ProcessContent>& processes);

}  // namespace stackwire::gecko
