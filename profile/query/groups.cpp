#include <fmt/core.h>

#include <algorithm>

#include "profile/model/copy.h"
#include "profile/query/report.h"

namespace stackwire {
namespace {

/// A script is its own library. Code with no file at all is grouped by its kind.
Function library_frame(const Function& function) {
  const std::string& path = function.library.empty() ? function.url : function.library;
  return {.name = path.empty() ? fmt::format("({})", to_string(function.kind)) : path};
}

std::vector<Report::GroupRow> library_groups(const Profile& profile) {
  ProfileBuilder builder;
  copy_into(builder, profile, {.processes_apart = true, .rewrite = library_frame});
  std::vector<Report::GroupRow> groups;
  for (const auto& [function, self, total] : make_report(std::move(builder).finish()).functions) {
    groups.push_back({function.name, self, total});
  }
  return groups;
}

Cost busy_cost(const Sample& sample) {
  return {sample.weight, sample.stack == StackId::idle ? Duration{} : sample.duration};
}

std::vector<Report::GroupRow> thread_groups(const Profile& profile) {
  std::vector<Report::GroupRow> groups;
  for (const Thread& thread : profile.threads) {
    Cost cost;
    for (const Sample sample : thread.samples) cost += busy_cost(sample);
    groups.push_back({profile.title_of(thread), cost, cost});
  }
  return groups;
}

std::vector<Report::GroupRow> tag_groups(const Profile& profile, TagId Sample::* field) {
  std::vector<Cost> costs(profile.tags.size());
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples) costs[index_of(sample.*field)] += busy_cost(sample);
  }
  std::vector<Report::GroupRow> groups;
  for (std::size_t tag = 0; tag < costs.size(); ++tag) {
    if (!costs[tag].is_zero())
      groups.push_back({tag == 0 ? "(none)" : profile.tags[tag], costs[tag], costs[tag]});
  }
  return groups;
}

}  // namespace

Report make_grouped_report(const Profile& profile, std::string_view grouping) {
  Report report = make_report(profile);
  if (grouping == kGroupings.front()) return report;
  report.grouping = grouping;
  if (grouping == "thread") report.groups = thread_groups(profile);
  if (grouping == "library") report.groups = library_groups(profile);
  if (grouping == "vm-tag") report.groups = tag_groups(profile, &Sample::vm_tag);
  if (grouping == "user-tag") report.groups = tag_groups(profile, &Sample::user_tag);
  std::ranges::stable_sort(report.groups, std::greater(),
                           [](const Report::GroupRow& row) { return row.self.time; });
  return report;
}

}  // namespace stackwire
