#pragma once

#include <memory>
#include <vector>

#include "server/capture/feed/feed.h"

namespace stackwire::native {

/// Takes over from perf events for the processes whose runtime can be read only from a thread that
/// stands still, as Python's can. It stops them with ptrace, and starts when the first is found.
class StillSampler {
 public:
  explicit StillSampler(FeedOptions options);

  /// Whether it samples the process, so that perf's samples of it are to be dropped. `notes` is
  /// told why, if it cannot start.
  bool takes(int pid, RecordQueue& notes);

  /// The samples since the last call, what was lost of them, and the warnings.
  std::vector<HeldRecord> take();

 private:
  FeedOptions options_;
  bool was_started_ = false;
  std::unique_ptr<Feed> feed_;
};

}  // namespace stackwire::native
