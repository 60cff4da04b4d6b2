#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <tuple>

#include "profile/base/text.h"
#include "profile/query/function_names.h"
#include "profile/query/summary.h"

namespace stackwire {

std::string LineCost::name() const {
  if (line == 0) return std::string(shown_name(function));
  return fmt::format("{}:{}", file_name(function.url), line);
}

std::vector<LineCost> line_costs(const Profile& profile, std::span<const Cost> self,
                                 const std::vector<bool>& is_counted) {
  // A line is one row even if several functions share it, as a comprehension and its caller do.
  // Without a line, a row is one function.
  const FunctionRows table = rows_by_function(profile);
  boost::unordered_flat_map<std::tuple<std::string_view, std::uint32_t, std::uint32_t>,
                            std::uint32_t>
      keys;
  std::vector<std::uint32_t> key_of_location(profile.locations.size(), kNoKey);
  std::vector<LineCost> rows;
  for (std::size_t i = 0; i < key_of_location.size(); ++i) {
    const Location& location = profile.locations[i];
    if (!is_counted[index_of(location.function)]) continue;
    const std::uint32_t function = table.row_of[index_of(location.function)];
    const std::string_view url = profile[location.function].url;
    const std::uint32_t line = url.empty() ? 0 : location.line;
    const auto [entry, added] =
        keys.try_emplace(std::tuple(url, line, line == 0 ? function : 0), rows.size());
    if (added) rows.push_back({table.rows[function], line});
    key_of_location[i] = entry->second;
  }

  std::vector<std::uint32_t> key_of_stack(self.size(), kNoKey);
  std::vector<StackId> counted_frame(self.size(), StackId::idle);
  std::vector<std::int64_t> of_location(profile.locations.size());
  for (std::size_t stack = 1; stack < self.size(); ++stack) {
    const StackNode& node = profile.stacks[stack];
    key_of_stack[stack] = key_of_location[index_of(node.location)];
    const StackId frame = counted_frame[stack] =
        key_of_stack[stack] != kNoKey ? StackId(stack) : counted_frame[index_of(node.caller)];
    if (frame == StackId::idle) continue;
    rows[key_of_stack[index_of(frame)]].self += self[stack];
    of_location[index_of(profile[frame].location)] += self[stack].amount;
  }
  // A row is named after the function that has its costliest location.
  std::vector<std::int64_t> highest(rows.size());
  for (std::size_t i = 0; i < of_location.size(); ++i) {
    const std::uint32_t key = key_of_location[i];
    if (key == kNoKey || of_location[i] <= highest[key]) continue;
    highest[key] = of_location[i];
    rows[key].function = table.rows[table.row_of[index_of(profile.locations[i].function)]];
  }
  const std::vector<SelfAndTotal> costs = costs_by_key(profile, self, key_of_stack, rows.size());
  for (std::size_t key = 0; key < rows.size(); ++key) rows[key].total = costs[key].total;
  std::erase_if(rows, [](const LineCost& row) { return row.total.is_zero(); });
  std::ranges::sort(rows, {}, [](const LineCost& row) {
    return std::tuple(-row.self.amount, -row.total.amount,
                      std::tie(row.function.url, row.line, row.function.name));
  });
  return rows;
}

}  // namespace stackwire
