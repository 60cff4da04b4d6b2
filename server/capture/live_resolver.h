#pragma once

#include "profile/capture/record_resolver.h"
#include "server/files/source_files.h"

namespace stackwire::native {

/// Turns the records of one run of a feed into a source's batches.
struct LiveResolver {
  LiveResolver(const SymbolOptions& symbols, RecordResolver::Timing timing,
               std::string_view metric_name = kCpuMetric)
      : metric{std::string(metric_name)},
        binaries(symbols, {}),
        resolver(binaries, timing, builder) {
    builder.set_usual_metric(builder.metric(metric));
  }

  /// Ends the batch at `until`. `sources`, unless it is null, is told of the files that each
  /// process names. They all descend from process `first_pid`.
  void hand_over(Timestamp until, ProfileBuilder& batch, SourceFiles* sources, int first_pid);

  Metric metric;
  ProfileBuilder builder{Clock::monotonic};
  Binaries binaries;
  RecordResolver resolver;
};

}  // namespace stackwire::native
