#pragma once

#include <functional>

#include "profile/native/records/records.h"
#include "profile/native/splice/task_reader.h"

namespace stackwire::runtimes {

/// Follows the tasks of one process, a pass at a time, without stopping a thread. A change is dated
/// halfway between the two reads around it, so the sums are unbiased however short the waits are.
class TaskWatcher {
 public:
  /// Each pass reads up to this many tasks that have changed recently, and as many of the others in
  /// turn.
  static constexpr std::size_t kTasksInPass = 256;

  /// What is known of the socket or the pipe that a task waits for.
  struct Endpoint {
    WaitCause cause = WaitCause::socket;
    std::string name;
    PeerState peer = PeerState::unknown;
    /// Whether the answer has come, and the task has yet to read it.
    bool has_input = false;
  };
  using Describe = std::function<Endpoint(int descriptor)>;

  /// How much the process has run since the last pass.
  enum class Load : std::uint8_t { none, light, busy };

  TaskWatcher(std::unique_ptr<native::TaskReader> reader, Describe describe)
      : reader_(std::move(reader)), describe_(std::move(describe)) {}

  /// Returns what has changed.
  std::vector<native::AwaitRecord> pass(Timestamp now, Load load);

  [[nodiscard]] bool has_started() const { return has_started_; }
  /// How many tasks the last pass has listed, and how many of them it has read for the first time.
  [[nodiscard]] std::size_t task_count() const { return listed_.size(); }
  [[nodiscard]] std::size_t new_task_count() const { return new_tasks_; }

 private:
  using State = std::shared_ptr<const native::SuspendedTask>;
  struct KnownTask {
    std::uint64_t address = 0;
    Timestamp listed_at;
    Timestamp read_at;
    /// Unset until the task has been read.
    std::optional<Timestamp> changed_at;
    /// The state as it was read from the runtime.
    State state;
    /// The state from which `reported` was made.
    State described;
    native::AwaitRecord reported;
  };
  using Chosen = std::vector<KnownTask*>;

  void update_list(Timestamp now, std::vector<native::AwaitRecord>& changes);
  Chosen choose(Timestamp now);
  void read(const Chosen& chosen, Timestamp now);
  /// Completes a task's state with what its descriptor tells.
  void describe(const KnownTask& task, native::AwaitRecord& record) const;
  [[nodiscard]] Timestamp time_of_change(const KnownTask& task, Timestamp now) const;

  std::unique_ptr<native::TaskReader> reader_;
  Describe describe_;
  bool has_started_ = false;
  std::vector<native::TaskReader::Listed> listed_;
  boost::unordered_flat_map<std::uint64_t, KnownTask> known_;
  std::vector<std::uint64_t> likely_pages_;
  std::optional<Timestamp> last_pass_;
  /// Up to this moment, all tasks are known to be as they were last read.
  Timestamp unchanged_until_;
  /// How many tasks have not had their turn since the process last ran.
  std::size_t unswept_ = 0;
  std::size_t next_turn_ = 0;
  std::size_t new_tasks_ = 0;
};

}  // namespace stackwire::runtimes
