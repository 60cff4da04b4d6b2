#include "profile/query/wait_ranking.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "profile/base/pool_name.h"
#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

/// The rows of the workers of one pool.
class PoolSum {
 public:
  void add(const WaitRow& row, Duration length) {
    waiters_.emplace(row.pid, row.tid, row.waiter);
    is_each_endless_ &= row.count == 1 && row.time > length * 0.8;
    if (!sum_) {
      sum_ = row;
      largest_ = row.time;
      return;
    }
    WaitRow& sum = *sum_;
    if (sum.waiter != row.waiter) sum.waiter = pool_name(row.waiter);
    if (sum.ender != row.ender) sum.ender = pool_name(row.ender);
    if (sum.object != row.object) sum.object.clear();
    if (row.time > largest_) {
      largest_ = row.time;
      std::tie(sum.pid, sum.tid) = std::tie(row.pid, row.tid);
      if (!row.ender_function.empty()) sum.ender_function = row.ender_function;
    }
    if (row.longest_to - row.longest_from > sum.longest_to - sum.longest_from) {
      std::tie(sum.longest_from, sum.longest_to, sum.ender_id) =
          std::tie(row.longest_from, row.longest_to, row.ender_id);
    }
    sum.is_unanswered |= row.is_unanswered;
    sum.count += row.count;
    sum.time += row.time;
    sum.estimated += row.estimated;
    sum.importance += row.importance;
  }

  [[nodiscard]] WaitRow result() const {
    WaitRow row = sum_.value_or(WaitRow{});
    row.waiters = waiters_.size();
    // Many workers that sleep through the whole recording would outweigh every real wait.
    constexpr std::size_t kCrowd = 4;
    const bool is_voluntary = row.cause == WaitCause::sleep || row.cause == WaitCause::join ||
                              row.cause == WaitCause::condition;
    if (is_voluntary && is_each_endless_ && row.waiters >= kCrowd) row.importance = 0;
    return row;
  }

 private:
  std::optional<WaitRow> sum_;
  Duration largest_{};
  std::set<std::tuple<std::int64_t, std::uint64_t, std::string>> waiters_;
  bool is_each_endless_ = true;
};

/// Each worker has a pipe or a condition of its own, whose number means nothing to a reader.
std::string shared_part_of(const std::string& object) {
  return object.starts_with('#') || object.starts_with("0x") ? "" : object;
}

}  // namespace

std::vector<WaitRow> ranked_waits(const Selection& selection, bool with_threads, bool with_tasks) {
  const Profile& profile = selection.profile();
  const ThreadIds ids(profile);
  std::map<std::tuple<bool, bool, std::string, std::string, std::string, std::uint32_t, WaitCause,
                      std::string, std::string>,
           PoolSum>
      pools;
  const auto add = [&](ThreadWaits own) {
    for (const auto& [wait, row] : own.waits) {
      std::string& ender_id = own.rows[row].ender_id;
      if (wait.ended_by && ender_id.empty()) ender_id = ids.of(profile[*wait.ended_by]);
    }
    for (const WaitRow& row : own.rows) {
      pools[{row.is_task, row.is_idle(), pool_name(row.waiter), row.function, row.url, row.line,
             row.cause, shared_part_of(row.object), pool_name(row.ender)}]
          .add(row, selection.bounds().length());
    }
  };
  for (const ThreadIndex thread : selection.threads()) {
    if (with_threads) add(thread_waits(selection, thread));
    if (with_tasks) add(task_waits(selection, thread));
  }
  std::vector<WaitRow> rows;
  rows.reserve(pools.size());
  for (const auto& [key, pool] : pools) rows.push_back(pool.result());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const WaitRow& row) { return std::pair(row.importance, row.time); });
  return rows;
}

}  // namespace stackwire
