#include "profile/formats/trace/header.h"

#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

std::string strings_json(const std::vector<std::string>& strings) {
  JsonList list;
  for (const std::string& text : strings) list.add(json_string(text));
  return '[' + list.text() + ']';
}

std::vector<std::string> read_strings(json::Value array) {
  std::vector<std::string> strings;
  json::for_each_item(array, [&](json::Value item) {
    if (const auto text = json::text(item)) strings.emplace_back(*text);
  });
  return strings;
}

std::string pprof_header_json(const PprofHeader& header) {
  return fmt::format(
      R"({{"timeNanos":"{}","durationNanos":"{}","periodType":{},"periodUnit":{},"period":"{}",)"
      R"("comments":{},"defaultSampleType":{}}})",
      header.time_nanos, header.duration_nanos, json_string(header.period_type),
      json_string(header.period_unit), header.period, strings_json(header.comments),
      json_string(header.default_sample_type));
}

PprofHeader read_pprof_header(json::Value object) {
  PprofHeader header;
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "timeNanos") header.time_nanos = json::integer(value).value_or(0);
    if (key == "durationNanos") {
      header.duration_nanos =
          std::clamp<std::int64_t>(json::integer(value).value_or(0), 0, kMaxTime.count());
    }
    if (key == "periodType") header.period_type = json::text(value).value_or("");
    if (key == "periodUnit") header.period_unit = json::text(value).value_or("");
    if (key == "period") header.period = json::integer(value).value_or(0);
    if (key == "comments") header.comments = read_strings(value);
    if (key == "defaultSampleType") header.default_sample_type = json::text(value).value_or("");
  });
  return header;
}

Metric read_metric(json::Value object) {
  Metric metric;
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "name") metric.name = json::text(value).value_or("");
    if (key == "unit")
      metric.unit = parse_unit(json::text(value).value_or("")).value_or(Unit::count);
    if (key == "statedUnit") metric.stated_unit = json::text(value).value_or("");
  });
  return metric;
}

}  // namespace

std::string trace_header_json(const Selection& selection, const TraceLayout& layout) {
  const Profile& profile = selection.profile();
  JsonList losses;
  for (const auto& [cause, count] : profile.losses) {
    losses.add(fmt::format("{}:{}", json_string(cause), count));
  }
  JsonList metrics;
  for (const MetricId id : selection.kept_metrics()) {
    const auto& [name, unit, stated] = profile[id];
    metrics.add(fmt::format(R"({{"name":{},"unit":"{}"{}}})", json_string(name), to_string(unit),
                            stated.empty() ? "" : R"(,"statedUnit":)" + json_string(stated)));
  }
  return fmt::format(R"({{"version":{},"clock":"{}","timeOrigin":{},"end":{},"losses":{{{}}},)"
                     R"("warnings":{},"metrics":[{}]{}}})",
                     kTraceVersion, to_string(profile.clock), layout.time_origin(),
                     layout.time(selection.bounds().end), losses.text(),
                     strings_json(selection.warnings()), metrics.text(),
                     profile.pprof ? R"(,"pprof":)" + pprof_header_json(*profile.pprof) : "");
}

TraceHeader read_trace_header(json::Value object, ProfileBuilder& builder) {
  TraceHeader header;
  // Version 1 lists no metrics, and has only this one.
  builder.set_usual_time(kCpuMetric);
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "timeOrigin") header.origin = json::microseconds(value).value_or(Duration{});
    if (key == "end") header.end = json::microseconds(value);
    if (key == "pprof") builder.set_pprof_header(read_pprof_header(value));
    if (key == "clock") {
      builder.set_clock(parse_clock(json::text(value).value_or("")).value_or(Clock::own));
    } else if (key == "losses") {
      json::for_each_field(value, [&](std::string_view cause, json::Value count) {
        builder.lose(cause, json::identifier(count).value_or(0));
      });
    } else if (key == "warnings") {
      for (const std::string& sentence : read_strings(value)) builder.warn(sentence);
    } else if (key == "metrics") {
      json::for_each_item(value, [&](json::Value metric) {
        header.metrics.push_back(builder.metric(read_metric(metric)));
      });
    } else if (key == "version") {
      check_version(builder, "stackwire trace", json::integer(value).value_or(0), kTraceVersion);
    }
  });
  return header;
}

}  // namespace stackwire
