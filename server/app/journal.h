#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "profile/base/mutex.h"
#include "protocol/recording/target.h"
#include "server/system/descriptor.h"

namespace stackwire::app {

/// Appends the sources' batches to OUTPUT.partial, so that a recording survives if stackwire is
/// killed or cannot write its output. A failure to write the journal is only a warning.
class Journal {
 public:
  /// Construct the journal before the sources start.
  Journal(const Service& service, const std::string& output_path);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  /// Unless it was discarded or has no samples, the file stays, and a message says so.
  ~Journal();

  /// The output has been written, so the journal is not needed.
  void discard() { discarded_ = true; }

 private:
  void keep_writing(const std::stop_token& stop);
  void append(std::size_t source, const std::vector<SharedBatch>& batches);

  const Service& service_;
  Timestamp start_ = monotonic_now();
  std::string path_;
  Descriptor file_;
  std::atomic<bool> discarded_ = false;
  /// By source: how many samples and waits have been written.
  std::vector<std::size_t> rows_;

  Mutex mutex_;
  std::condition_variable_any stopping_;
  /// By source: the batches that are not written yet.
  std::vector<std::vector<SharedBatch>> waiting_ STACKWIRE_GUARDED_BY(mutex_);
  bool failed_ STACKWIRE_GUARDED_BY(mutex_) = false;
  std::jthread writer_;
};

}  // namespace stackwire::app
