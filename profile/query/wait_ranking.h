#pragma once

#include "profile/query/wait_rows.h"

namespace stackwire {

/// The rows of all selected threads if `with_threads`, and of all tasks if `with_tasks`. Workers
/// that wait in the same place are summed. The most important come first, and idleness last.
std::vector<WaitRow> ranked_waits(const Selection& selection, bool with_threads, bool with_tasks);

}  // namespace stackwire
