#pragma once

#include "profile/formats/input/json.h"
#include "profile/formats/trace/layout.h"
#include "profile/model/builder.h"
#include "profile/render/json_writer.h"

namespace stackwire {

/// What stackwire says about a whole recording, in `args.data.stackwire` of the event
/// `TracingStartedInBrowser`. These are the parts that later events depend on.
struct TraceHeader {
  /// To be added to every time in the trace.
  Duration origin{};
  std::optional<Duration> end;
  /// By the numbers that the trace uses.
  std::vector<MetricId> metrics;
};

OrderedJson trace_header_json(const Selection& selection, const TraceLayout& layout);

/// Puts the clock, metrics, losses and diagnostics into `builder`.
TraceHeader read_trace_header(json::Value object, ProfileBuilder& builder);

}  // namespace stackwire
