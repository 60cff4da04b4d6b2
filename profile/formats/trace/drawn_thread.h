#pragma once

#include <span>

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/layout.h"

namespace stackwire {

/// A thread that the program never had. DevTools shows waits, tags and line times as its samples.
/// Its events have the category `kSideTrackCategory`, so they are not read back.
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

/// The thread's name, `Profile` and `ProfileChunk` events, a piece each. `start` is the time at
/// which the trace starts, and `nodes` must last as long as the result.
OutputGenerator drawn_thread_events(DrawnThread thread, std::span<const CallTree::Node> nodes,
                                    std::int64_t start);

/// In Chromium 150, a thread with nothing but samples gets no track. This event is not drawn.
std::string sampling_started_event(std::int32_t pid, std::int32_t tid, std::int64_t time);

}  // namespace stackwire
