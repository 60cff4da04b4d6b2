#include "profile/query/totals.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <utility>

namespace stackwire {

FunctionView identity_of(const Function& function) {
  FunctionView identity = view(function);
  identity.script_id = 0;
  identity.system_name = {};
  return identity;
}

FunctionRows rows_by_function(const Profile& profile) {
  FunctionRows table;
  boost::unordered_flat_map<FunctionView, std::uint32_t, FunctionHash> known;
  for (const Function& function : profile.functions) {
    const FunctionView key = identity_of(function);
    const auto [entry, added] = known.try_emplace(key, table.rows.size());
    if (added) table.rows.push_back(key.as<std::string>());
    table.row_of.push_back(entry->second);
  }
  return table;
}

[[gnu::flatten]] std::vector<Cost> stack_costs(const Selection& selection) {
  std::vector<Cost> self(selection.profile().stacks.size());
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(
        thread, [&](const Sample& sample) { self[index_of(sample.stack)] += cost_of(sample); });
  }
  return self;
}

std::vector<SelfAndTotal> costs_by_key(const Profile& profile, std::span<const Cost> self,
                                       std::span<const std::uint32_t> key_of_stack,
                                       std::size_t keys) {
  std::vector<Cost> total(self.begin(), self.end());
  std::vector<std::uint32_t> first_callee(total.size());
  std::vector<std::uint32_t> next_sibling(total.size());
  for (std::uint32_t stack = total.size() - 1; stack > 0; --stack) {
    const std::size_t caller = index_of(profile.stacks[stack].caller);
    total[caller] += total[stack];
    next_sibling[stack] = std::exchange(first_callee[caller], stack);
  }

  // A depth-first walk, which adds a stack's total to its key only if no caller has the same key.
  // The last place takes what has no key.
  std::vector<SelfAndTotal> costs(keys + 1);
  std::vector<std::uint32_t> times_on_path(costs.size());
  const auto key_of = [&](std::size_t stack) {
    return std::min<std::size_t>(key_of_stack[stack], keys);
  };
  for (std::size_t stack = 0; stack != 0 || first_callee[0] != 0;) {
    if (const std::size_t callee = first_callee[stack]; callee != 0) {
      first_callee[stack] = next_sibling[callee];
      stack = callee;
      const std::size_t key = key_of(stack);
      costs[key].self += self[stack];
      if (times_on_path[key]++ == 0) costs[key].total += total[stack];
    } else {
      --times_on_path[key_of(stack)];
      stack = index_of(profile.stacks[stack].caller);
    }
  }
  costs.pop_back();
  return costs;
}

std::vector<SelfAndTotal> row_costs(const Profile& profile, std::span<const Cost> self,
                                    std::span<const std::uint32_t> row_of, std::size_t rows) {
  std::vector<std::uint32_t> row_of_stack(self.size(), kNoKey);
  for (std::size_t stack = 1; stack < self.size(); ++stack) {
    row_of_stack[stack] = row_of[index_of(profile.function_of(StackId(stack)))];
  }
  return costs_by_key(profile, self, row_of_stack, rows);
}

[[gnu::flatten]] std::int64_t total_of(const Selection& selection, ThreadIndex thread,
                                       MetricId metric) {
  std::int64_t total = 0;
  selection.for_each_sample(thread, metric,
                            [&](const Sample& sample) { total += cost_of(sample).amount; });
  return total;
}

std::int64_t total_of(const Selection& selection, MetricId metric) {
  std::int64_t total = 0;
  for (const ThreadIndex thread : selection.threads()) total += total_of(selection, thread, metric);
  return total;
}

std::int64_t measured_rate(const Metric& metric, std::uint64_t samples, std::int64_t total) {
  constexpr std::uint64_t kFewestSamples = 20;
  if (metric.name != kCpuMetric || !metric.is_time() || samples < kFewestSamples || total <= 0)
    return 0;
  return std::llround(
      std::min(1e9 * static_cast<double>(samples) / static_cast<double>(total), 1e9));
}

}  // namespace stackwire
