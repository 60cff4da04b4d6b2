#pragma once

#include <vector>

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/layout.h"

namespace stackwire {

/// A synthetic thread, whose samples make DevTools show waits, tags or line times. Its events have
/// the category `kSideTrackCategory`, so the reader skips them.
struct DrawnThread {
  /// A sample, which lasts until the next one.
  struct Entry {
    std::int64_t time = 0;
    CallTree::NodeId node = CallTree::kIdle;
    /// If not 0, DevTools charges this line of the node's file with the time since the last entry.
    std::uint32_t line = 0;
  };

  TraceLayout::Track track;
  /// In time order.
  std::vector<Entry> entries;
};

/// An interval, in the trace's microseconds, in which a drawn thread shows the stack of `leaf`.
struct DrawnSpan {
  std::int64_t start = 0;
  std::int64_t length = 0;
  CallTree::NodeId leaf = 0;
};

/// The spans must be in time order, and must not overlap. The time between them is idle.
DrawnThread thread_of_spans(TraceLayout::Track track, const std::vector<DrawnSpan>& spans);

/// Yields the thread's name, `Profile` and `ProfileChunk` events. `start` is the start time of the
/// trace.
OutputGenerator drawn_thread_events(DrawnThread thread, std::vector<CallTree::Node> nodes,
                                    std::int64_t start);

/// Returns an event that is not drawn. Chromium 150 gives no track to a thread that has only
/// samples.
std::string sampling_started_event(std::int32_t pid, std::int32_t tid, std::int64_t time);

}  // namespace stackwire
