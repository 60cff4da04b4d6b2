#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "profile/capture/record_resolver.h"
#include "profile/native/records/records.h"
#include "server/capture/feed/handover.h"
#include "server/capture/runtimes/script_readers.h"
#include "server/system/host_arch.h"
#include "server/system/procfs.h"

namespace stackwire::native {

/// What a sampler is asked for.
struct FeedOptions {
  /// It and all its descendants are sampled.
  int pid = 0;
  Duration interval{};
  std::uint32_t stack_bytes = 0;
  /// The process is about to exec, and what it does until then is not of interest.
  bool from_exec = false;
  /// Blocked threads are sampled too.
  bool wall = false;
  /// If set, the threads that it names are not sampled, nor those that they start. Not for ptrace.
  std::function<bool(int pid, int tid)> leaves_out;
  /// Nobody asked for `stack_bytes`, so less is copied where the kernel's buffers are small for it.
  bool stack_bytes_may_shrink = false;
  /// For perf events: the kernel follows the frame pointers, and samples copy no stack.
  bool by_frame_pointers = false;
  /// Null if interpreters and JITs are left as machine code.
  std::shared_ptr<ScriptReaders> scripts;
  /// For ptrace: if set, only the processes whose runtime needs a still thread are sampled.
  std::shared_ptr<Handover> handover;
  /// Whether perf events record context switches.
  bool switches = true;
  /// Whether the stacks and the causes of waits are read. With perf events it needs `switches`.
  bool waits = false;
  /// Needed with `waits`, to name the locks.
  std::shared_ptr<const FileAccess> files;
};

/// A record with its own copy of the bytes that it points into.
struct HeldRecord {
  explicit HeldRecord(Record borrowed);

  Record record;
  std::vector<char> bytes;
};

/// Carries records from the thread that samples to the one that unwinds. If that one falls far
/// behind, samples are dropped and counted.
class RecordQueue {
 public:
  /// `scripts`, unless it is null, is told of each record as it comes.
  explicit RecordQueue(std::shared_ptr<ScriptReaders> scripts = nullptr)
      : scripts_(std::move(scripts)) {}

  /// To be set before the first record, of which `listener` is then told as it comes.
  void set_listener(std::function<void(const Record&)> listener) {
    listener_ = std::move(listener);
  }

  void push(Record record);
  std::vector<HeldRecord> take();

 private:
  std::shared_ptr<ScriptReaders> scripts_;
  std::function<void(const Record&)> listener_;
  std::mutex mutex_;
  std::vector<HeldRecord> records_;
  std::size_t bytes_ = 0;
  std::uint64_t dropped_ = 0;
};

/// A sampler at work, on a thread of its own, until it is destroyed.
class Feed {
 public:
  struct Records {
    /// In time order, but for losses, warnings and markers.
    std::vector<HeldRecord> records;
    /// No record of an earlier time is still to come.
    Timestamp until;
  };

  virtual ~Feed() = default;
  virtual Records take() = 0;
  /// Makes the next `take` complete, for a sampler that holds back what is still going on.
  virtual void catch_up() {}
  [[nodiscard]] virtual RecordResolver::Timing timing() const = 0;
};

Record map_record(Timestamp time, int pid, const procfs::Map& map);

/// Says that a process is not sampled because it has privileges that this one lacks.
Record privileged_process_record(std::string_view name);

/// Says that Python has only its machine frames, because ptrace failed for this reason.
Record python_unread_record(std::string_view reason);

/// Samples with perf events. Throws `Error`.
std::unique_ptr<Feed> start_perf_feed(const FeedOptions& options);

/// Samples by stopping each running thread for a moment, for where perf events are refused. A
/// sample weighs the CPU time that its thread really used since the last one, or with `wall`, all
/// the time. Throws `Error`.
std::unique_ptr<Feed> start_ptrace_feed(const FeedOptions& options);

}  // namespace stackwire::native
