#pragma once

#include "profile/capture/record_resolver.h"
#include "server/capture/plan/capture_plan.h"
#include "server/files/source_fingerprints.h"

namespace stackwire::native {

/// Turns the records of one capture into a source's batches.
struct LiveResolver {
  LiveResolver(const SymbolOptions& symbols, const CapturePlan& plan);

  /// Ends the batch as `Ledger::close_batch` does. `sources`, unless it is null, is told of the
  /// files that each process names.
  void hand_over(Timestamp until, bool is_final, ProfileBuilder& batch, SourceFiles* sources);

  int first_pid;
  Metric metric;
  ProfileBuilder builder{Clock::monotonic};
  Binaries binaries;
  RecordResolver resolver;
  SourceFingerprints fingerprints;
};

}  // namespace stackwire::native
