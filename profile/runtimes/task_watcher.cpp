#include "profile/runtimes/task_watcher.h"

#include <algorithm>

namespace stackwire::runtimes {
namespace {

/// A task that has changed is read in every pass for this long.
constexpr Duration kActiveFor = std::chrono::seconds(1);
/// The other samplers wait during a pass, so new tasks beyond this number are left for the next
/// pass.
constexpr std::size_t kNewTasksInPass = 4096;

}  // namespace

Timestamp TaskWatcher::time_of_change(const KnownTask& task, Timestamp now) const {
  const Timestamp before = std::max(task.read_at, unchanged_until_);
  return before + (now - before) / 2;
}

void TaskWatcher::update_list(Timestamp now, std::vector<native::AwaitRecord>& changes) {
  listed_.clear();
  const bool is_complete = reader_->list(listed_);
  for (const auto& [id, address] : listed_) {
    const auto [entry, is_new] = known_.try_emplace(id);
    KnownTask& task = entry->second;
    if (is_new) task = {.read_at = last_pass_.value_or(now), .reported = {.task = id}};
    task.address = address;
    task.listed_at = now;
  }
  boost::unordered::erase_if(known_, [&](const auto& entry) {
    const KnownTask& task = entry.second;
    if (task.listed_at == now || (!is_complete && now - task.listed_at < kActiveFor)) return false;
    if (task.reported.state) changes.push_back({entry.first, time_of_change(task, now)});
    return true;
  });
}

TaskWatcher::Chosen TaskWatcher::choose(Timestamp now) {
  Chosen chosen;
  std::size_t active = 0;
  std::size_t place = 0;
  new_tasks_ = 0;
  if (next_turn_ >= known_.size()) next_turn_ = 0;
  for (auto& [id, task] : known_) {
    const bool has_turn = place++ - next_turn_ < kTasksInPass;
    if (!task.changed_at) {
      if (new_tasks_ == kNewTasksInPass) continue;
      ++new_tasks_;
    } else if (!has_turn) {
      // A holder is named only if it was seen with the lock in the same pass as the waiter.
      const bool is_active =
          now - *task.changed_at < kActiveFor || (task.state && !task.state->held_locks.empty());
      if (!is_active || active++ >= kTasksInPass) continue;
    }
    chosen.push_back(&task);
  }
  next_turn_ += kTasksInPass;
  return chosen;
}

void TaskWatcher::read(const Chosen& chosen, Timestamp now) {
  std::vector<std::pair<KnownTask*, native::SuspendedTask>> changed;
  for (KnownTask* task : chosen) {
    std::optional<native::SuspendedTask> state = reader_->read(task->address, now);
    if (task->changed_at && (task->state ? state == *task->state : !state)) continue;
    // Of many tasks that are found at once, most are idle, and they must not crowd out the rest.
    task->changed_at = task->changed_at || new_tasks_ <= kTasksInPass ? now : now - kActiveFor;
    task->state = nullptr;
    if (state) changed.emplace_back(task, std::move(*state));
  }
  // The program changes its tasks while they are copied, so a new state must be in two copies.
  std::vector<std::uint64_t> used = reader_->pages()->take_used();
  // With many tasks, the next pass reads others.
  likely_pages_ = known_.size() <= kTasksInPass ? std::move(used) : std::vector<std::uint64_t>();
  reader_->pages()->refresh();
  for (auto& [task, state] : changed) {
    if (reader_->read(task->address, now) == state)
      task->state = std::make_shared<const native::SuspendedTask>(std::move(state));
  }
}

void TaskWatcher::describe(const KnownTask& task, native::AwaitRecord& record) const {
  record.state = task.state;
  record.peer = PeerState::unknown;
  if (!task.state || task.state->descriptor < 0 || task.state->cause == WaitCause::ready) return;
  Endpoint endpoint = describe_(task.state->descriptor);
  native::SuspendedTask state = *task.state;
  // Without this, an event loop that is kept busy would pass for a slow peer.
  state.cause = endpoint.has_input ? WaitCause::ready : endpoint.cause;
  state.is_certain = true;
  if (!endpoint.has_input) {
    state.object = std::move(endpoint.name);
    record.peer = endpoint.peer;
  }
  const bool is_as_reported = task.reported.state && *task.reported.state == state;
  record.state = is_as_reported ? task.reported.state
                                : std::make_shared<const native::SuspendedTask>(std::move(state));
}

std::vector<native::AwaitRecord> TaskWatcher::pass(Timestamp now, Load load) {
  std::vector<native::AwaitRecord> changes;
  if (load == Load::none && has_started_ && unswept_ == 0 && new_tasks_ < kNewTasksInPass) {
    last_pass_ = unchanged_until_ = now;
    new_tasks_ = 0;
    return changes;
  }
  reader_->pages()->refresh(likely_pages_);
  has_started_ = has_started_ || reader_->has_started();
  if (!has_started_) return changes;
  update_list(now, changes);
  const Chosen chosen = choose(now);
  unswept_ -= std::min(unswept_, kTasksInPass);
  if (load != Load::none && last_pass_)
    unswept_ = chosen.size() < known_.size() ? known_.size() : 0;
  read(chosen, now);

  boost::unordered_flat_map<std::uint64_t, State> holders;
  for (const KnownTask* task : chosen) {
    if (!task->state) continue;
    for (const std::uint64_t lock : task->state->held_locks) holders[lock] = task->state;
  }
  for (KnownTask* task : chosen) {
    native::AwaitRecord record = task->reported;
    const bool has_changed = task->state != task->described;
    const bool is_ready = record.state && record.state->cause == WaitCause::ready;
    if (has_changed || is_ready || (load == Load::busy && now - *task->changed_at < kActiveFor))
      describe(*task, record);
    const auto holder = task->state ? holders.find(task->state->lock) : holders.end();
    record.holder = holder != holders.end() ? holder->second : nullptr;
    record.is_new_wait = record.state != task->reported.state;
    record.since = time_of_change(*task, now);
    if (record.is_new_wait || record.holder != task->reported.holder) changes.push_back(record);
    task->reported = std::move(record);
    task->described = task->state;
    task->read_at = now;
  }
  last_pass_ = now;
  return changes;
}

}  // namespace stackwire::runtimes
