#pragma once

#include "profile/native/machine/page_cache.h"
#include "profile/native/records/suspended_task.h"

namespace stackwire::native {

/// At most this many tasks of one process are listed.
inline constexpr std::size_t kMaxTasks = 200'000;
/// A task with more frames loses some, and counts as truncated.
inline constexpr std::size_t kMaxTaskFrames = 1024;

/// Reads the tasks of one process while it runs. It shares nothing with the `ScriptReader` that has
/// made it, so it never holds up the sampling of threads.
class TaskReader {
 public:
  struct Listed {
    /// The id stays the same when the task moves in memory.
    std::uint64_t id = 0;
    std::uint64_t address = 0;
  };

  explicit TaskReader(std::shared_ptr<const ProcessMemory> memory)
      : process_(std::move(memory)), pages_(std::make_shared<PageCache>(*process_, 4096)) {}
  virtual ~TaskReader() = default;

  /// Whether the program uses tasks. Until it does, nothing else is called.
  virtual bool has_started() = 0;
  /// Appends the tasks that exist. Returns false if some may be missing because the list was being
  /// changed.
  virtual bool list(std::vector<Listed>& tasks) = 0;
  /// Returns nothing if the task is running or has ended. The result may be torn.
  virtual std::optional<SuspendedTask> read(std::uint64_t address, Timestamp now) = 0;

  /// The reader sees each page as it first found it, until the caller refreshes this cache.
  [[nodiscard]] const std::shared_ptr<PageCache>& pages() const { return pages_; }

 private:
  std::shared_ptr<const ProcessMemory> process_;
  std::shared_ptr<PageCache> pages_;
};

}  // namespace stackwire::native
