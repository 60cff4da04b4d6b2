#include "profile/query/totals.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

namespace stackwire {

FunctionRows rows_by_function(const Profile& profile) {
  FunctionRows table;
  boost::unordered_flat_map<FunctionView, std::uint32_t, FunctionHash> known;
  for (const Function& function : profile.functions) {
    FunctionView key = view(function);
    key.script_id = 0;
    key.system_name = {};
    const auto [entry, added] = known.try_emplace(key, table.rows.size());
    if (added) table.rows.push_back(key.as<std::string>());
    table.row_of.push_back(entry->second);
  }
  return table;
}

std::vector<Cost> stack_costs(const Selection& selection) {
  std::vector<Cost> self(selection.profile().stacks.size());
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(
        thread, [&](const Sample& sample) { self[index_of(sample.stack)] += cost_of(sample); });
  }
  return self;
}

std::vector<SelfAndTotal> row_costs(const Profile& profile, std::span<const Cost> self,
                                    const FunctionRows& rows) {
  std::vector<Cost> total(self.begin(), self.end());
  std::vector<std::uint32_t> first_callee(total.size());
  std::vector<std::uint32_t> next_sibling(total.size());
  for (std::uint32_t stack = total.size() - 1; stack > 0; --stack) {
    const std::size_t caller = index_of(profile.stacks[stack].caller);
    total[caller] += total[stack];
    next_sibling[stack] = std::exchange(first_callee[caller], stack);
  }

  // A depth-first walk, which adds a stack's total to its row only if no caller has the same row.
  std::vector<SelfAndTotal> costs(rows.rows.size());
  std::vector<std::uint32_t> times_on_path(costs.size());
  const auto row_of = [&](std::size_t stack) {
    return rows.row_of[index_of(profile.function_of(StackId(stack)))];
  };
  for (std::size_t stack = 0; stack != 0 || first_callee[0] != 0;) {
    if (const std::size_t callee = first_callee[stack]; callee != 0) {
      first_callee[stack] = next_sibling[callee];
      stack = callee;
      const std::size_t row = row_of(stack);
      costs[row].self += self[stack];
      if (times_on_path[row]++ == 0) costs[row].total += total[stack];
    } else {
      --times_on_path[row_of(stack)];
      stack = index_of(profile.stacks[stack].caller);
    }
  }
  return costs;
}

std::int64_t total_of(const Selection& selection, MetricId metric) {
  std::int64_t total = 0;
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(thread, metric,
                              [&](const Sample& sample) { total += cost_of(sample).amount; });
  }
  return total;
}

}  // namespace stackwire
