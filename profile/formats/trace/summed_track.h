#pragma once

#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/panel_tracks.h"

namespace stackwire {

/// Yields a drawn thread with the samples of `tracks.summed_threads()`, each under the name of its
/// process. Samples that overlap are moved, so totals are exact and times are approximate. If they
/// last longer than the recording, they are spread over several drawn threads. It clears `tree`.
OutputGenerator summed_track_events(TimeChart& chart, const TraceLayout& layout,
                                    PanelTracks& tracks, CallTree& tree);

}  // namespace stackwire
