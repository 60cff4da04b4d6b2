#include <fmt/core.h>

#include <algorithm>

#include "profile/base/text.h"
#include "profile/query/report.h"
#include "profile/query/spelling.h"

namespace stackwire {
namespace {

std::string percent_text(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string thread_table(const Report& report) {
  const bool with_waits = std::ranges::any_of(
      report.threads, [](const Report::ThreadRow& row) { return row.scheduling.has_value(); });
  const auto waits = [&](auto running, auto blocked, auto preempted) {
    return with_waits ? fmt::format(" {:>12} {:>12} {:>12}", running, blocked, preempted) : "";
  };
  constexpr std::string_view kRow = "{:>12} {:>9}{}  {}\n";
  std::string text = fmt::format(kRow, total_word(report.metric), "samples",
                                 waits("running", "blocked", "preempted"), "thread");
  for (const Report::ThreadRow& row : report.threads) {
    const auto& time = row.scheduling;
    text +=
        fmt::format(kRow, amount_text(row.total, report.metric.unit), row.samples,
                    time ? waits(milliseconds_text(time->running), milliseconds_text(time->blocked),
                                 milliseconds_text(time->preempted))
                         : waits("", "", ""),
                    printable(fmt::format("{}{}{} ({}/{})", row.process,
                                          row.process.empty() || row.name.empty() ? "" : ": ",
                                          row.name, row.pid, row.tid)));
  }
  return text;
}

/// The functions or the groups, with the name that `name_of` gives each row.
std::string cost_table(const Report& report, const auto& rows, std::string_view heading,
                       std::size_t top, const auto& name_of) {
  if (rows.empty()) return "";
  constexpr std::string_view kRow = "{:>12} {:>6} {:>12} {:>6}  {}\n";
  const auto amount = [&](const Cost& cost) {
    return amount_text(cost.amount, report.metric.unit);
  };
  const auto share = [&](const Cost& cost) {
    return percent_text(static_cast<double>(cost.amount), static_cast<double>(report.total));
  };
  std::string text = '\n' + fmt::format(kRow, "self", "", "total", "", heading);
  for (std::size_t i = 0; i < std::min(top, rows.size()); ++i) {
    const auto& [what, self, total] = rows[i];
    text +=
        fmt::format(kRow, amount(self), share(self), amount(total), share(total), name_of(what));
  }
  if (top < rows.size()) text += fmt::format("{} more are left out.\n", rows.size() - top);
  return text;
}

std::string tag_table(std::string_view heading, const Report::TagCounts& counts,
                      std::uint64_t samples) {
  if (counts.empty()) return "";
  std::vector<std::pair<std::string, std::uint64_t>> rows(counts.begin(), counts.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  constexpr std::string_view kRow = "{:>12} {:>6}  {}\n";
  std::string text = '\n' + fmt::format(kRow, "samples", "", heading);
  for (const auto& [name, count] : rows) {
    text += fmt::format(kRow, count,
                        percent_text(static_cast<double>(count), static_cast<double>(samples)),
                        printable(name));
  }
  return text;
}

std::string other_metrics_line(const Report& report) {
  std::string line;
  for (const auto& [metric, total] : report.metrics) {
    if (metric == report.metric) continue;
    line += fmt::format("{}{} ({})", line.empty() ? "--metric also shows: " : ", ",
                        printable(metric.name), amount_text(total, metric.unit));
  }
  return line.empty() ? line : line + '\n';
}

}  // namespace

std::string report_table(const Report& report, std::size_t top) {
  std::string text = fmt::format("{}: {} samples", report.format, report.samples);
  if (report.metric.is_time() || report.span > Duration{})
    text += " over " + milliseconds_text(report.span);
  text += fmt::format(", {} {}", amount_text(report.total, report.metric.unit),
                      total_word(report.metric));
  if (report.truncated > 0) text += fmt::format(", {} with truncated stacks", report.truncated);
  if (report.repaired > 0) text += fmt::format(", {} with repaired stacks", report.repaired);
  text += '\n' + other_metrics_line(report);
  for (const auto& [cause, count] : report.losses) {
    text += fmt::format("lost: {} ({})\n", printable(cause), count);
  }
  if (!report.threads.empty()) text += '\n' + thread_table(report);
  if (!report.grouping.empty())
    return text + cost_table(report, report.groups, printable(report.grouping), top, printable);
  text += cost_table(report, report.functions, "function", top, function_text);
  return text + tag_table("VM tag", report.vm_tags, report.samples) +
         tag_table("user tag", report.user_tags, report.samples);
}

}  // namespace stackwire
