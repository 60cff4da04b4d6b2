#pragma once

#include <map>
#include <string>

#include "profile/base/bytes.h"
#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

/// Source text inside a trace, in the form of DevTools' own "enhanced traces". DevTools reads it in
/// front_end/core/sdk/EnhancedTracesParser.ts.
namespace stackwire {

/// The text of each URL.
using EmbeddedSources = std::map<std::string, std::string>;

/// Writes a DevTools trace that includes the sources.
OutputGenerator write_trace_with_sources(Selection selection, EmbeddedSources sources);

/// Returns the sources in a trace, or none for another kind of file. Throws `Error` if the trace is
/// damaged.
EmbeddedSources read_embedded_sources(Bytes saved);

}  // namespace stackwire
