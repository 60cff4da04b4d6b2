#pragma once

#include "profile/query/wait_places.h"
#include "profile/query/wait_rows.h"

namespace stackwire {

/// What is known about the waits of one thread or task beside their row.
struct WaitContext {
  const Function& function;
  WaitPlace place;
  PeerState peer = PeerState::unknown;
  /// The part of the thread's life that the waits fill, or for a task of the recording.
  double share_of_life = 0;
  /// Whether the process's tasks were sampled, which then say what its event loop waits for.
  bool has_tasks = false;
  /// Whether the thread has a far shallower place in which it waits for work, so that this one lies
  /// inside a job.
  bool is_inside_job = false;
};

/// As `WaitRow::importance`. It orders the rows and changes no figure. docs/waits.md has the rules.
double importance_of(const WaitRow& row, const WaitContext& context);

}  // namespace stackwire
