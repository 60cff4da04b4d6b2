#pragma once

#include <thread>

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

Capabilities host_capabilities();

/// Runs the samplers of a plan over one task table, on a thread of its own, until it is destroyed.
class Capture {
 public:
  struct Records {
    /// The records, in the order in which the ledger must get them.
    std::vector<HeldRecord> records;
    /// The moment up to which the threads' lives are known.
    Timestamp until;
  };

  /// Throws `Error`.
  Capture(CapturePlan plan, const std::shared_ptr<const FileAccess>& files);

  /// Returns the records that have been emitted since the last call.
  Records take();

 private:
  template <class Kind>
  Kind* keep(std::unique_ptr<Kind> sampler) STACKWIRE_REQUIRES(mutex_) {
    return static_cast<Kind*>(samplers_.emplace_back(std::move(sampler)).get());
  }
  void start_samplers(const std::shared_ptr<const FileAccess>& files) STACKWIRE_REQUIRES(mutex_);
  /// Returns when the next turn is due.
  Timestamp run_samplers() STACKWIRE_REQUIRES(mutex_);
  void work(const std::stop_token& stop);

  CapturePlan plan_;
  std::unique_ptr<ScriptReaders> scripts_;
  RecordQueue output_{std::size_t{512} << 20};
  Mutex mutex_;
  TaskTable tasks_ STACKWIRE_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Sampler>> samplers_ STACKWIRE_GUARDED_BY(mutex_);
  /// The samplers in the order of their turns, without those that have failed.
  std::vector<Sampler*> turns_ STACKWIRE_GUARDED_BY(mutex_);
  Sampler* perf_ STACKWIRE_GUARDED_BY(mutex_) = nullptr;
  Sampler* heap_ STACKWIRE_GUARDED_BY(mutex_) = nullptr;
  Descriptor wake_;
  std::jthread thread_;
};

}  // namespace stackwire::native
