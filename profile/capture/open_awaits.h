#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "profile/native/records/records.h"

namespace stackwire::native {

/// Turns the changes of tasks into intervals. An await is named only when it is written, so a task
/// that stays suspended costs nothing from one batch to the next.
class OpenAwaits {
 public:
  /// Takes an await, which has lasted from its `since` to `end`.
  using Write = std::function<void(std::int32_t pid, const AwaitRecord& await, Timestamp end)>;

  explicit OpenAwaits(Write write) : write_(std::move(write)) {}

  void add(std::int32_t pid, AwaitRecord change);
  /// To be called when a process exits or calls exec.
  void end_process(std::int32_t pid, Timestamp time);
  /// Writes the open awaits up to `now`: at once if the batch `is_final`, and otherwise only every
  /// 30 seconds.
  void close_batch(Timestamp now, bool is_final);

 private:
  void write_until(std::int32_t pid, AwaitRecord& await, Timestamp end);

  Write write_;
  /// The open awaits, by process and task.
  std::map<std::int32_t, std::unordered_map<std::uint64_t, AwaitRecord>> open_;
  std::optional<Timestamp> all_written_at_;
};

}  // namespace stackwire::native
