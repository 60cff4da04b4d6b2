#include "profile/query/wait_changes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profile/query/function_matching.h"
#include "profile/query/function_names.h"
#include "profile/query/function_patterns.h"
#include "profile/query/wait_ranking.h"

namespace stackwire {
namespace {

bool is_wait_found_by(const auto& wait, std::string_view search) {
  return is_found_by(Function{.name = wait.function, .url = wait.url}, search) ||
         is_found_by(Function{.name = std::string(to_string(wait.cause))}, search);
}

}  // namespace

std::vector<WaitChange> compare_waits(const Selection& before, const Selection& after) {
  const MatchedFunctions matched = functions_in_view(after, &before);
  const bool of_tasks = after.metric().overlaps();
  std::map<std::tuple<std::string, std::string, WaitCause>, WaitChange> by_place;
  for (const std::size_t side : {kBefore, kAfter}) {
    const Selection& selection = side == kBefore ? before : after;
    const std::vector<Function>& functions = selection.profile().functions;
    std::map<std::pair<std::string_view, std::string_view>, std::string_view> later_urls;
    for (std::size_t i = 0; i < functions.size(); ++i) {
      later_urls[{shown_name(functions[i]), functions[i].url}] =
          matched.rows[matched.row_of[side][0][i]].url;
    }
    for (const WaitRow& row : ranked_waits(selection, !of_tasks, of_tasks)) {
      const auto later = later_urls.find({row.function, row.url});
      const std::string url = later == later_urls.end() ? row.url : std::string(later->second);
      WaitChange& change =
          by_place
              .try_emplace({row.function, url, row.cause}, WaitChange{row.function, url, row.cause})
              .first->second;
      change.is_idle = change.is_idle && row.is_idle();
      change.time[side] += row.time;
      change.count[side] += row.count;
    }
  }
  std::vector<WaitChange> changes;
  changes.reserve(by_place.size());
  for (auto& [place, change] : by_place) changes.push_back(std::move(change));
  std::ranges::stable_sort(changes, {}, [](const WaitChange& change) {
    return std::pair(change.is_idle, change.time[kBefore] - change.time[kAfter]);
  });
  return changes;
}

bool is_found_by(const WaitChange& change, std::string_view search) {
  return is_wait_found_by(change, search);
}

bool is_found_by(const WaitRow& row, std::string_view search) {
  return is_wait_found_by(row, search) || is_found_by(Function{.name = row.waiter}, search) ||
         (!row.object.empty() && is_found_by(Function{.name = row.object}, search));
}

}  // namespace stackwire
