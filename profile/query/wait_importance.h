#pragma once

#include "profile/query/wait_places.h"
#include "profile/query/wait_rows.h"

namespace stackwire {

/// What is known about the waits of one thread or task, in addition to their row.
struct WaitContext {
  const Function& function;
  WaitPlace place;
  PeerState peer = PeerState::unknown;
  /// The fraction of the thread's lifetime that the waits fill. For a task, it is the fraction of
  /// the recording.
  double share_of_life = 0;
  /// Whether the process's tasks were sampled, which then say what its event loop waits for.
  bool has_tasks = false;
  /// Whether the thread waits for work at a much shallower stack depth, so that this wait is inside
  /// a job.
  bool is_inside_job = false;
};

/// Computes `WaitRow::importance`, which orders the rows and changes no figure.
double importance_of(const WaitRow& row, const WaitContext& context);

}  // namespace stackwire
