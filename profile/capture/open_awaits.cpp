#include "profile/capture/open_awaits.h"

#include <algorithm>

namespace stackwire::native {

void OpenAwaits::write_until(std::int32_t pid, AwaitRecord& await, Timestamp end) {
  if (end <= await.since) return;
  write_(pid, await, end);
  await.since = end;
  await.is_new_wait = false;
}

void OpenAwaits::add(std::int32_t pid, AwaitRecord change) {
  auto& tasks = open_[pid];
  if (const auto known = tasks.find(change.task); known != tasks.end()) {
    write_until(pid, known->second, change.since);
    change.since = std::max(change.since, known->second.since);
    tasks.erase(known);
  }
  if (change.state) tasks.emplace(change.task, change);
}

void OpenAwaits::end_process(std::int32_t pid, Timestamp time) {
  auto process = open_.extract(pid);
  if (process.empty()) return;
  for (auto& [task, await] : process.mapped()) write_until(pid, await, time);
}

void OpenAwaits::close_batch(Timestamp now, bool is_final) {
  // If a recording is killed, its journal lacks at most this much of each open await.
  constexpr Duration kLongestDelay = std::chrono::seconds(30);
  if (!all_written_at_) all_written_at_ = now;
  if (!is_final && now - *all_written_at_ < kLongestDelay) return;
  all_written_at_ = now;
  for (auto& [pid, tasks] : open_) {
    for (auto& [task, await] : tasks) write_until(pid, await, now);
  }
}

}  // namespace stackwire::native
