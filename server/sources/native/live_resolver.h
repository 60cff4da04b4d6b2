#pragma once

#include "profile/native/record_resolver.h"
#include "server/system/source_files.h"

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

  /// Ends the batch at `until`. `sources`, unless it is null, is told of the files that it names.
  void hand_over(Timestamp until, ProfileBuilder& batch, SourceFiles* sources) {
    resolver.close_batch(until);
    std::swap(batch, builder);
    builder.set_usual_metric(builder.metric(metric));
    if (sources == nullptr) return;
    for (const Function& function : batch.draft().functions)
      sources->allow_from_debug_info(function.url);
  }

  Metric metric;
  ProfileBuilder builder{Clock::monotonic};
  Binaries binaries;
  RecordResolver resolver;
};

}  // namespace stackwire::native
