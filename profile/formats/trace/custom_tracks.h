#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/trace/table_writer.h"

namespace stackwire {

/// The events that hold every wait of a thread, to be read back. Viewers ignore them.
OutputGenerator wait_events(const Selection& selection, const TraceLayout& layout,
                            const TraceTableWriter& tables, ThreadIndex thread);

/// Waits of one kind that follow closely, drawn as one bar of their total length.
struct WaitBar {
  Wait wait;
  std::size_t count = 0;
  /// The first of the waits that it stands for.
  Wait first;
};

/// Waits that follow each other within this time are drawn as one bar, so that a profile has some
/// 20,000 bars at most: a busy server switches threads 100,000 times a second. Zero if there are
/// few enough.
Duration wait_resolution(const Selection& selection);
std::vector<WaitBar> wait_bars(const std::vector<Wait>& waits, Duration resolution);

/// The events of DevTools' custom tracks, a piece each: warnings, markers, labels and waits.
OutputGenerator custom_track_events(TimeChart& chart, const TraceLayout& layout);

/// A counter event of the Trace Event format for each reading, a piece each.
OutputGenerator counter_events(const Selection& selection, const TraceLayout& layout);

}  // namespace stackwire
