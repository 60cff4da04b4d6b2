#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/model/waits.h"
#include "profile/query/report.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kNothingToGroupBy{"nothing_to_group_by", "No sample has a label '{}'."};

using Groups = std::vector<Report::GroupRow>;

/// A script is its own library. Code with no file at all is grouped by its kind.
std::string library_of(const Function& function) {
  const std::string& path = function.library.empty() ? function.url : function.library;
  return path.empty() ? fmt::format("({})", to_string(function.kind)) : path;
}

/// Machine code with no source file is grouped by its library.
std::string source_file_of(const Function& function) {
  return function.url.empty() ? library_of(function) : function.url;
}

Groups function_groups(const Selection& selection, std::string (*group_of)(const Function&)) {
  FunctionRows table;
  std::map<std::string, std::uint32_t> known;
  for (const Function& function : selection.profile().functions) {
    const auto [entry, added] = known.try_emplace(group_of(function), known.size());
    if (added) table.rows.push_back({.name = entry->first});
    table.row_of.push_back(entry->second);
  }
  const auto costs = row_costs(selection.profile(), stack_costs(selection), table);
  Groups groups;
  for (const auto& [name, row] : known) {
    if (!costs[row].total.is_zero()) groups.push_back({name, costs[row].self, costs[row].total});
  }
  return groups;
}

Cost thread_cost(const Selection& selection, ThreadIndex thread) {
  Cost cost;
  selection.for_each_sample(thread, [&](const Sample& sample) { cost += cost_of(sample); });
  return cost;
}

Groups groups_by_value(const std::map<std::string, Cost>& costs) {
  Groups groups;
  for (const auto& [value, cost] : costs)
    groups.push_back({value.empty() ? "(none)" : value, cost, cost});
  return groups;
}

Groups thread_groups(const Selection& selection) {
  Groups groups;
  for (const ThreadIndex thread : selection.threads()) {
    const Cost cost = thread_cost(selection, thread);
    groups.push_back({selection.profile().title_of(selection.profile()[thread]), cost, cost});
  }
  return groups;
}

Groups process_groups(const Selection& selection) {
  std::map<ProcessIndex, Cost> costs;
  for (const ThreadIndex thread : selection.threads()) {
    costs[selection.profile()[thread].process] += thread_cost(selection, thread);
  }
  Groups groups;
  for (const auto& [process, cost] : costs) {
    groups.push_back({selection.profile()[process].title(), cost, cost});
  }
  return groups;
}

/// Adds up the processes for which `key_of` gives the same text.
Groups groups_of_processes(const Selection& selection, const auto& key_of) {
  const Profile& profile = selection.profile();
  std::map<std::string, Cost> costs;
  for (const ThreadIndex thread : selection.threads())
    costs[std::invoke(key_of, profile[profile[thread].process])] += thread_cost(selection, thread);
  return groups_by_value(costs);
}

Groups line_groups(const Selection& selection) {
  const std::vector<bool> all(selection.profile().functions.size(), true);
  Groups groups;
  for (const LineCost& row : line_costs(selection.profile(), stack_costs(selection), all))
    groups.push_back({row.name(), row.self, row.total, row.function, row.line});
  return groups;
}

Groups label_groups(const Selection& selection, std::string_view key) {
  std::vector<Cost> of_set(selection.profile().label_sets.size());
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(
        thread, [&](const Sample& sample) { of_set[index_of(sample.labels)] += cost_of(sample); });
  }
  std::map<std::string, Cost> of_value;
  for (std::size_t set = 0; set < of_set.size(); ++set) {
    if (of_set[set].is_zero()) continue;
    of_value[selection.profile().label_value(LabelSetId(set), key)] += of_set[set];
  }
  return groups_by_value(of_value);
}

struct Grouping {
  std::string_view name;
  Groups (*make)(const Selection&);
};

constexpr std::string_view kByFunction = "function";
constexpr std::string_view kByLabel = "label:";
constexpr std::array kGroupings = {
    Grouping{"line", line_groups},
    Grouping{"thread", thread_groups},
    Grouping{"process", process_groups},
    Grouping{"cgroup",
             [](const Selection& all) { return groups_of_processes(all, &Process::cgroup); }},
    Grouping{"container",
             [](const Selection& all) { return groups_of_processes(all, &Process::container); }},
    Grouping{"library", [](const Selection& all) { return function_groups(all, library_of); }},
    Grouping{"file", [](const Selection& all) { return function_groups(all, source_file_of); }},
    Grouping{"cause", [](const Selection& all) { return label_groups(all, kCauseKey); }},
    Grouping{"vm-tag", [](const Selection& all) { return label_groups(all, kVmTagKey); }},
    Grouping{"user-tag", [](const Selection& all) { return label_groups(all, kUserTagKey); }},
};

const Grouping* find_grouping(std::string_view name) {
  const auto* const found = std::ranges::find(kGroupings, name, &Grouping::name);
  return found == kGroupings.end() ? nullptr : found;
}

}  // namespace

std::string grouping_names() {
  std::string names(kByFunction);
  for (const Grouping& grouping : kGroupings) names += fmt::format(", {}", grouping.name);
  return fmt::format("{} or {}KEY", names, kByLabel);
}

bool is_grouping(std::string_view name) {
  return name == kByFunction || find_grouping(name) != nullptr ||
         (name.starts_with(kByLabel) && name != kByLabel);
}

Report make_grouped_report(const Selection& selection, std::string_view grouping,
                           const CallQuestions& questions) {
  if (!is_grouping(grouping)) {
    throw Error(fmt::format("cannot group by '{}'; choose {}", grouping, grouping_names()));
  }
  Report report = make_report(selection, questions);
  if (grouping == kByFunction) return report;
  report.grouping = grouping;
  if (take_prefix(grouping, kByLabel)) {
    report.groups = label_groups(selection, grouping);
    if (std::ranges::count(selection.profile().labels, grouping, &Label::key) == 0) {
      report.diagnostics.push_back(kNothingToGroupBy(grouping));
    }
  } else {
    report.groups = find_grouping(grouping)->make(selection);
  }
  std::ranges::stable_sort(report.groups, std::greater(), [](const Report::GroupRow& row) {
    return std::pair(row.self.amount, row.total.amount);
  });
  return report;
}

}  // namespace stackwire
