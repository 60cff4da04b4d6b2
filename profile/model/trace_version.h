#pragma once

namespace stackwire {

/// The version of what stackwire adds to a trace so that it reads back whole: docs/trace-format.md.
inline constexpr int kTraceVersion = 1;

}  // namespace stackwire
