#include "profile/render/report_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "profile/base/text.h"
#include "profile/render/format.h"
#include "profile/render/memory_output.h"
#include "profile/render/summary_text.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kOtherMetrics{"other_metrics", "other metrics: {}", Severity::note};
constexpr DiagnosticKind kThreadsLeftOut{"threads_left_out", "{} more threads", Severity::note};

/// A main thread mostly has the name of its process, which is then not repeated.
std::string thread_title(const Report::ThreadRow& row) {
  std::string process = row.process.empty() ? "" : row.process_title;
  if (row.name.empty() || row.name == row.process) return process;
  return process.empty() ? row.name : process + ": " + row.name;
}

/// The functions or the groups, with the caption that `caption_for` gives each row.
std::string cost_table(const Report& report, const auto& rows, const std::string& heading,
                       std::size_t top, const TextStyle& style, const auto& caption_for) {
  const Unit unit = report.metric.unit;
  TextTable table({"self", "", "total", "", heading});
  for (std::size_t i = 0; i < std::min(top, rows.size()); ++i) {
    const Cost& self = rows[i].self;
    const Cost& total = rows[i].total;
    table.add({amount_text(self.amount, unit), share_text(self.amount, report.total),
               amount_text(total.amount, unit), share_text(total.amount, report.total)},
              caption_for(rows[i]));
  }
  return table.text(style);
}

std::string left_out_line(std::size_t rows, std::size_t top) {
  return top < rows ? fmt::format("{} more are not shown.\n", rows - top) : "";
}

std::string group_table(const Report& report, std::size_t top, const TextStyle& style,
                        const SourceLookup& source_of) {
  const bool is_by_line = !report.groups.empty() && report.groups.front().function;
  return (is_by_line ? line_groups_table(report, top, style, source_of)
                     : cost_table(report, report.groups, report.grouping, top, style,
                                  [](const Report::GroupRow& row) { return Caption{row.name}; })) +
         left_out_line(report.groups.size(), top);
}

std::string tag_table(const std::string& heading, const Report::TagCounts& counts,
                      std::uint64_t samples, const TextStyle& style) {
  std::vector<std::pair<std::string, std::uint64_t>> rows(counts.begin(), counts.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  TextTable table({"samples", "", heading});
  for (const auto& [name, count] : rows)
    table.add({std::to_string(count), share_text(count, samples)}, {name});
  return table.text(style);
}

/// Names the process that had the most of each counter.
std::string peaks_line(const Report& report) {
  std::map<std::string, const Report::Peak*> highest;
  for (const Report::Peak& peak : report.peaks) {
    const Report::Peak*& known = highest[peak.counter];
    if (known == nullptr || peak.value > known->value) known = &peak;
  }
  std::string line;
  for (const auto& [counter, peak] : highest) {
    line += fmt::format("{}{} {} ({})", line.empty() ? "peaks: " : ", ", printable(counter),
                        amount_text(peak->value, peak->unit), printable(peak->process));
  }
  return line.empty() ? line : line + '\n';
}

std::string other_metrics_line(const Report& report, const TextStyle& style,
                               const std::string& remark) {
  std::string line;
  for (const auto& [metric, total] : report.metrics) {
    if (metric == report.metric) continue;
    line += fmt::format("{}{} ({})", line.empty() ? "" : ", ", printable(metric.name),
                        amount_text(total, metric.unit));
  }
  if (line.empty()) return remark.empty() ? "" : remark + '\n';
  return (remark.empty() ? "" : remark + ' ') + style.wording(kOtherMetrics(line)) + '\n';
}

}  // namespace

std::string first_functions(const Report& report, std::size_t top, const TextStyle& style) {
  return cost_table(report, report.functions, "function", top, style,
                    [](const Report::FunctionRow& row) { return caption_of(row.function); });
}

std::string function_table(const Report& report, std::size_t top, const TextStyle& style) {
  return first_functions(report, top, style) + left_out_line(report.functions.size(), top);
}

std::string report_heading(const Report& report, const TextStyle& style,
                           const std::string& remark) {
  std::string text = fmt::format("{}: {} samples", report.format, report.samples);
  if (report.metric.is_time() || report.span > Duration{})
    text += " over " + milliseconds_text(report.span);
  text += fmt::format(", {} {}", amount_text(report.total, report.metric.unit),
                      total_word(report.metric));
  if (report.rate > 0) text += fmt::format(", sampled at {} Hz", report.rate);
  if (report.truncated > 0) text += fmt::format(", {} with truncated stacks", report.truncated);
  if (report.repaired > 0) text += fmt::format(", {} with repaired stacks", report.repaired);
  return text + '\n' + other_metrics_line(report, style, remark) + peaks_line(report);
}

std::string report_table(const Report& report, std::size_t top, const TextStyle& style,
                         const SourceLookup& source_of) {
  std::string text = report_heading(report, style);
  // A loss that matters has a warning of its own, so the raw counts are only for the full report.
  if (style.whole) {
    for (const auto& [cause, count] : report.losses)
      text += fmt::format("lost: {} ({})\n", printable(cause), count);
  }
  const std::string answers =
      group_table(report, top, style, source_of) +
      calls_text(report.calls, report.metric.unit, report.total, top, style, source_of) +
      (report.stalls ? stalls_table(*report.stalls, top, style) : "");
  if (!answers.empty()) return text + answers;
  if (report.summary) text += wall_time_line(*report.summary, style);
  // The functions of a wait are those of the C library, so the rows that explain it come first.
  if (report.is_about_waits()) text += waits_table(report, top, style);
  if (report.memory) text += memory_table(*report.memory, top, style);
  if (report.summary) text += commands_table(report, top, style);
  if (!report.metric.overlaps()) text += thread_table(report, top, style);
  if (report.summary && std::ranges::any_of(report.summary->own_lines, &LineCost::line))
    text += own_lines_table(report, top, style, source_of);
  text += function_table(report, top, style) +
          tag_table("VM tag", report.vm_tags, report.samples, style) +
          tag_table("user tag", report.user_tags, report.samples, style);
  constexpr std::size_t kNotableWaits = 8;
  if (report.is_about_waits()) return text;
  return text +
         notable_waits_table(report, style.whole ? top : std::min(top, kNotableWaits), style);
}

std::string thread_table(const Report& report, std::size_t top, const TextStyle& style) {
  constexpr std::size_t kMostThreads = 12;
  std::vector<Report::ThreadRow> rows = report.threads;
  std::ranges::stable_sort(rows, std::greater(), &Report::ThreadRow::total);
  const std::size_t shown =
      style.whole ? rows.size() : std::clamp<std::size_t>(top, 3, kMostThreads);
  const bool with_waits =
      std::ranges::any_of(rows, [](const auto& row) { return row.scheduling.has_value(); });
  TextTable table({total_word(report.metric), "samples", with_waits ? "running" : "",
                   with_waits ? "blocked" : "", with_waits ? "preempted" : "", "thread"});
  const bool has_rest = rows.size() > shown + 1;
  Cost rest;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Report::ThreadRow& row = rows[i];
    if (has_rest && i >= shown) {
      rest += {row.samples, row.total};
      continue;
    }
    std::vector figures = {amount_text(row.total, report.metric.unit), std::to_string(row.samples)};
    if (const auto& time = row.scheduling) {
      for (const Duration part : {time->running, time->blocked, time->preempted})
        figures.push_back(milliseconds_text(part));
    }
    table.add(std::move(figures), {thread_title(row), fmt::format("({}/{})", row.pid, row.tid)});
  }
  if (has_rest) {
    table.add({amount_text(rest.amount, report.metric.unit), std::to_string(rest.samples)},
              {style.wording(kThreadsLeftOut(rows.size() - shown))});
  }
  return table.text(style);
}

}  // namespace stackwire
