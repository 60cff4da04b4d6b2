#include "profile/query/report.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

namespace stackwire {
namespace {

/// Gives each frame the row of its function.
std::vector<std::size_t> add_function_rows(const Profile& profile,
                                           std::vector<Report::FunctionRow>& rows) {
  boost::unordered_flat_map<FunctionView, std::size_t, FunctionHash> known;
  std::vector<std::size_t> row_of_frame;
  for (const Function& function : profile.functions) {
    FunctionView key = view(function);
    key.script_id = 0;
    const auto [entry, added] = known.try_emplace(key, rows.size());
    if (added) rows.push_back({.function = key.as<std::string>()});
    row_of_frame.push_back(entry->second);
  }
  return row_of_frame;
}

/// One walk over the tree of stacks, so the work does not grow with their depth.
std::vector<Report::FunctionRow> function_rows(const Profile& profile,
                                               const std::vector<Cost>& self,
                                               const std::vector<Cost>& total) {
  const std::size_t count = profile.stacks.size();
  std::vector<std::size_t> first_callee(count);
  std::vector<std::size_t> next_sibling(count);
  for (std::size_t stack = 1; stack < count; ++stack) {
    next_sibling[stack] =
        std::exchange(first_callee[index_of(profile.stacks[stack].caller)], stack);
  }

  std::vector<Report::FunctionRow> rows;
  const std::vector<std::size_t> row_of_frame = add_function_rows(profile, rows);
  const auto row_of = [&](std::size_t stack) {
    return row_of_frame[index_of(profile.stacks[stack].function)];
  };
  std::vector<std::size_t> times_on_path(rows.size());
  for (std::size_t stack = 0; stack != 0 || first_callee[0] != 0;) {
    if (const std::size_t callee = first_callee[stack]; callee != 0) {
      first_callee[stack] = next_sibling[callee];
      stack = callee;
      rows[row_of(stack)].self += self[stack];
      if (times_on_path[row_of(stack)]++ == 0) rows[row_of(stack)].total += total[stack];
    } else {
      --times_on_path[row_of(stack)];
      stack = index_of(profile.stacks[stack].caller);
    }
  }

  std::erase_if(rows, [](const Report::FunctionRow& row) { return row.total.is_zero(); });
  std::ranges::stable_sort(rows, [](const auto& a, const auto& b) {
    return std::tie(b.self.time, b.total.time, a.function.name, a.function.url, a.function.line,
                    a.function.column) < std::tie(a.self.time, a.total.time, b.function.name,
                                                  b.function.url, b.function.line,
                                                  b.function.column);
  });
  return rows;
}

std::optional<Report::Scheduling> scheduling_of(const Thread& thread) {
  if (!thread.watched) return std::nullopt;
  Report::Scheduling scheduling{.running = thread.watched->length()};
  for (const Wait& wait : thread.waits) {
    (wait.kind == WaitKind::blocked ? scheduling.blocked : scheduling.preempted) +=
        wait.time.length();
    scheduling.running -= wait.time.length();
  }
  return scheduling;
}

Report::TagCounts name_tags(const Profile& profile, const std::vector<std::uint64_t>& counts) {
  Report::TagCounts named;
  for (std::size_t tag = 1; tag < counts.size(); ++tag) {
    if (counts[tag] > 0) named[profile.tags[tag]] = counts[tag];
  }
  return named;
}

}  // namespace

Report make_report(const Profile& profile) {
  Report report{.format = profile.format, .losses = profile.losses, .warnings = profile.warnings};
  std::vector<Cost> self(profile.stacks.size());
  std::vector<std::uint64_t> vm_tags(profile.tags.size());
  std::vector<std::uint64_t> user_tags(profile.tags.size());
  TimeRange sampled{Timestamp::max(), Timestamp::min()};

  for (const Thread& thread : profile.threads) {
    const Process& process = profile[thread.process];
    Report::ThreadRow row{.pid = process.pid,
                          .tid = thread.tid,
                          .process = process.name,
                          .name = thread.name,
                          .scheduling = scheduling_of(thread)};
    for (const Sample sample : thread.samples) {
      row.samples += sample.weight;
      if (sample.repaired) report.repaired += sample.weight;
      if (sample.stack != StackId::idle) row.busy += sample.duration;
      self[index_of(sample.stack)] += {sample.weight, sample.duration};
      vm_tags[index_of(sample.vm_tag)] += sample.weight;
      user_tags[index_of(sample.user_tag)] += sample.weight;
      if (sample.weight == 0) continue;
      sampled = {std::min(sampled.start, sample.time), std::max(sampled.end, sample.time)};
    }
    report.samples += row.samples;
    report.busy += row.busy;
    report.threads.push_back(std::move(row));
  }
  if (sampled.start < sampled.end) report.span = sampled.length();
  if (report.samples == 0 && report.busy > Duration{})
    report.span = profile.end() - profile.start();
  report.vm_tags = name_tags(profile, vm_tags);
  report.user_tags = name_tags(profile, user_tags);

  std::vector<Cost> total = self;
  for (std::size_t stack = total.size() - 1; stack > 0; --stack) {
    const StackNode& node = profile.stacks[stack];
    total[index_of(node.caller)] += total[stack];
    if (node.caller == StackId::idle && view(profile[node.function]) == kTruncatedFunction) {
      report.truncated += total[stack].samples;
    }
  }
  report.functions = function_rows(profile, self, total);
  return report;
}

}  // namespace stackwire
