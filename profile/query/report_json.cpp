#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/query/report.h"
#include "profile/query/spelling.h"

namespace stackwire {
namespace {

std::string counts_json(const auto& counts) {
  JsonList fields;
  for (const auto& [name, count] : counts)
    fields.add(fmt::format("{}:{}", json_string(name), count));
  return '{' + fields.text() + '}';
}

std::string thread_json(const Report::ThreadRow& row, Unit unit) {
  std::string json = fmt::format(
      "\n  "
      R"({{"pid":{},"tid":{},"process":{},"name":{},"samples":{},"busy_us":{},"total":{})",
      row.pid, row.tid, json_string(row.process), json_string(row.name), row.samples,
      microseconds_of(row.total, unit), row.total);
  if (const auto& time = row.scheduling) {
    json += fmt::format(R"(,"running_us":{},"waiting_us":{},"blocked_us":{},"preempted_us":{})",
                        to_microseconds(time->running),
                        to_microseconds(time->blocked + time->preempted),
                        to_microseconds(time->blocked), to_microseconds(time->preempted));
  }
  return json + '}';
}

/// A function's or a group's row. `fields` say which.
std::string cost_json(const std::string& fields, const Cost& self, const Cost& total, Unit unit) {
  return fmt::format(
      "\n  "
      R"({{{},"self_samples":{},"total_samples":{},"self_us":{},"total_us":{},)"
      R"("self":{},"total":{}}})",
      fields, self.samples, total.samples, microseconds_of(self.amount, unit),
      microseconds_of(total.amount, unit), self.amount, total.amount);
}

std::string waits_and_peaks_json(const Report& report, std::size_t top) {
  JsonList peaks;
  for (const auto& [pid, process, counter, unit, value] : report.peaks) {
    peaks.add(fmt::format(R"({{"pid":{},"process":{},"counter":{},"unit":"{}","value":{}}})", pid,
                          json_string(process), json_string(counter), to_string(unit), value));
  }
  std::string json = report.peaks.empty() ? "" : fmt::format("\n \"peaks\":[{}],", peaks.text());
  if (report.metric.name == kWaitMetric)
    json += fmt::format("\n \"waits\":[{}],", waits_json(report.waits, top));
  return json;
}

std::string groups_json(const Report& report, std::size_t top) {
  if (report.grouping.empty()) return "";
  JsonList groups;
  for (std::size_t i = 0; i < std::min(top, report.groups.size()); ++i) {
    const auto& [name, self, total] = report.groups[i];
    groups.add(cost_json(R"("name":)" + json_string(name), self, total, report.metric.unit));
  }
  return fmt::format("\n \"group_by\":{},\"groups\":[{}],", json_string(report.grouping),
                     groups.text());
}

}  // namespace

std::string report_json(const Report& report, std::size_t top) {
  JsonList threads;
  for (const Report::ThreadRow& row : report.threads)
    threads.add(thread_json(row, report.metric.unit));
  JsonList functions;
  for (std::size_t i = 0; i < std::min(top, report.functions.size()); ++i) {
    const auto& [function, self, total] = report.functions[i];
    functions.add(cost_json(function_json_fields(function), self, total, report.metric.unit));
  }
  JsonList metrics;
  for (const auto& [metric, total] : report.metrics) metrics.add(metric_json(metric, total));
  JsonList warnings;
  for (const std::string& warning : report.warnings) warnings.add(json_string(warning));
  return fmt::format(
      R"({{"format":{},"samples":{},"span_us":{},"truncated":{},"repaired":{},
 "metric":{},
 "metrics":[{}],
 "threads":[{}],
 "functions":[{}],{}
 "tags":{{"vm":{},"user":{}}},
 "losses":{},
 "warnings":[{}]}}
)",
      json_string(report.format), report.samples, to_microseconds(report.span), report.truncated,
      report.repaired, metric_json(report.metric, report.total), metrics.text(), threads.text(),
      functions.text(),
      groups_json(report, top) + calls_json(report.calls, top) + waits_and_peaks_json(report, top),
      counts_json(report.vm_tags), counts_json(report.user_tags), counts_json(report.losses),
      warnings.text());
}

}  // namespace stackwire
