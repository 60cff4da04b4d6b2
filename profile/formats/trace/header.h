#pragma once

#include "profile/formats/input/json.h"
#include "profile/formats/trace/layout.h"
#include "profile/model/builder.h"
#include "profile/render/json_writer.h"

namespace stackwire {

/// The parts of `args.data.stackwire` in the `TracingStartedInBrowser` event that are needed to
/// read later events.
struct TraceHeader {
  /// The offset to add to every time in the trace.
  Duration origin{};
  std::optional<Duration> end;
  /// Indexed by the metric numbers of the trace.
  std::vector<MetricId> metrics;
};

OrderedJson trace_header_json(const Selection& selection, const TraceLayout& layout);

/// Puts the clock, metrics, losses and diagnostics into `builder`.
TraceHeader read_trace_header(json::Value object, ProfileBuilder& builder);

}  // namespace stackwire
