#include <fmt/core.h>

#include "profile/analysis/report_text.h"
#include "profile/writers/json_text.h"

namespace stackwire {
namespace {

std::string counts_json(const auto& counts) {
  JsonList fields;
  for (const auto& [name, count] : counts)
    fields.add(fmt::format("{}:{}", json_string(name), count));
  return '{' + fields.text() + '}';
}

std::string thread_json(const Report::ThreadRow& row) {
  std::string json = fmt::format(
      "\n  "
      R"({{"pid":{},"tid":{},"process":{},"name":{},"samples":{},"busy_us":{})",
      row.pid, row.tid, json_string(row.process), json_string(row.name), row.samples,
      to_microseconds(row.busy));
  if (const auto& time = row.scheduling) {
    json += fmt::format(R"(,"running_us":{},"waiting_us":{},"blocked_us":{},"preempted_us":{})",
                        to_microseconds(time->running),
                        to_microseconds(time->blocked + time->preempted),
                        to_microseconds(time->blocked), to_microseconds(time->preempted));
  }
  return json + '}';
}

std::string function_json(const Report::FunctionRow& row) {
  return fmt::format(
      "\n  "
      R"({{"name":{},"kind":"{}","url":{},"line":{},"library":{},)"
      R"("self_samples":{},"total_samples":{},"self_us":{},"total_us":{}}})",
      json_string(row.frame.name), to_string(row.frame.kind), json_string(row.frame.url),
      std::int64_t{row.frame.line} + 1, json_string(row.frame.library), row.self.samples,
      row.total.samples, to_microseconds(row.self.time), to_microseconds(row.total.time));
}

}  // namespace

std::string report_json(const Report& report, std::size_t top) {
  JsonList threads;
  for (const Report::ThreadRow& row : report.threads) threads.add(thread_json(row));
  JsonList functions;
  for (std::size_t i = 0; i < std::min(top, report.functions.size()); ++i) {
    functions.add(function_json(report.functions[i]));
  }
  JsonList warnings;
  for (const std::string& warning : report.warnings) warnings.add(json_string(warning));
  return fmt::format(R"({{"format":{},"samples":{},"span_us":{},"truncated":{},
 "threads":[{}],
 "functions":[{}],
 "tags":{{"vm":{},"user":{}}},
 "losses":{},
 "warnings":[{}]}}
)",
                     json_string(report.format), report.samples, to_microseconds(report.span),
                     report.truncated, threads.text(), functions.text(),
                     counts_json(report.vm_tags), counts_json(report.user_tags),
                     counts_json(report.losses), warnings.text());
}

}  // namespace stackwire
