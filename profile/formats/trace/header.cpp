#include "profile/formats/trace/header.h"

#include <nlohmann/json.hpp>

#include "profile/formats/input/parsing.h"
#include "profile/formats/trace/trace.h"
#include "profile/render/json_fields.h"

namespace stackwire {
namespace {

std::vector<std::string> read_strings(json::Value array) {
  const std::vector<std::string_view> strings = json::texts(array);
  return {strings.begin(), strings.end()};
}

Diagnostic read_diagnostic(json::Value object) {
  constexpr std::size_t kMostArguments = 16;
  Diagnostic diagnostic{.code = std::string(kUnclassified.code)};
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "code") diagnostic.code = json::text(value).value_or(kUnclassified.code);
    if (key == "severity") diagnostic.severity = parse_severity(json::text(value).value_or(""));
    if (key == "arguments") diagnostic.arguments = read_strings(value);
    if (key == "text") diagnostic.text = json::text(value).value_or("");
  });
  if (diagnostic.arguments.size() > kMostArguments)
    diagnostic.arguments = std::vector<std::string>();
  return diagnostic;
}

/// The 64-bit numbers are text, because DevTools would round them when it saves the trace.
OrderedJson pprof_header_json(const PprofHeader& header) {
  return {{"timeNanos", std::to_string(header.time_nanos)},
          {"durationNanos", std::to_string(header.duration_nanos)},
          {"periodType", header.period_type},
          {"periodUnit", header.period_unit},
          {"period", std::to_string(header.period)},
          {"comments", header.comments},
          {"defaultSampleType", header.default_sample_type}};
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

/// Returns the fingerprints of the source files that the selection uses. The rest of the trace
/// leaves the others out too.
OrderedJson fingerprints_json(const Selection& selection) {
  const Profile& profile = selection.profile();
  if (selection.is_whole()) return profile.source_fingerprints;
  std::vector<bool> is_used(profile.stacks.size());
  for (const ThreadIndex thread : selection.threads()) {
    for (const MetricId metric : selection.kept_metrics()) {
      selection.for_each_sample(
          thread, metric, [&](const Sample& sample) { is_used[index_of(sample.stack)] = true; });
    }
  }
  std::map<std::string, std::string> used;
  for (std::size_t stack = is_used.size() - 1; stack > 0; --stack) {
    if (!is_used[stack]) continue;
    is_used[index_of(profile.stacks[stack].caller)] = true;
    const auto found =
        profile.source_fingerprints.find(profile[profile.function_of(StackId(stack))].url);
    if (found != profile.source_fingerprints.end()) used.insert(*found);
  }
  return used;
}

}  // namespace

OrderedJson trace_header_json(const Selection& selection, const TraceLayout& layout) {
  const Profile& profile = selection.profile();
  OrderedJson metrics = OrderedJson::array();
  for (const MetricId id : selection.kept_metrics()) {
    const auto& [name, unit, stated] = profile[id];
    metrics.push_back({{"name", name}, {"unit", to_string(unit)}});
    if (!stated.empty()) metrics.back()["statedUnit"] = stated;
  }
  OrderedJson header = {
      {"version", kTraceVersion},           {"clock", to_string(profile.clock)},
      {"timeOrigin", layout.time_origin()}, {"end", layout.time(selection.bounds().end)},
      {"losses", profile.losses},           {"metrics", std::move(metrics)}};
  header.update(stored_diagnostics_json(selection.diagnostics()));
  if (profile.pprof) header["pprof"] = pprof_header_json(*profile.pprof);
  if (!profile.source_fingerprints.empty()) header["fingerprints"] = fingerprints_json(selection);
  return header;
}

TraceHeader read_trace_header(json::Value object, ProfileBuilder& builder) {
  TraceHeader header;
  // Version 1 lists no metrics, and always holds CPU time.
  builder.set_usual_time(kCpuMetric);
  std::vector<std::string> warnings;
  bool has_diagnostics = false;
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
    } else if (key == "fingerprints") {
      json::for_each_field(value, [&](std::string_view url, json::Value fingerprint) {
        if (const auto text = json::text(fingerprint)) builder.set_source_fingerprint(url, *text);
      });
    } else if (key == "warnings") {
      warnings = read_strings(value);
    } else if (key == "diagnostics") {
      json::for_each_item(value, [&](json::Value item) {
        Diagnostic diagnostic = read_diagnostic(item);
        if (diagnostic.text.empty()) return;
        has_diagnostics = true;
        builder.warn(std::move(diagnostic));
      });
    } else if (key == "metrics") {
      json::for_each_item(value, [&](json::Value metric) {
        header.metrics.push_back(builder.metric(read_metric(metric)));
      });
    } else if (key == "version") {
      check_version(builder, "stackwire trace", json::integer(value).value_or(0), kTraceVersion);
    }
  });
  // Versions 1 and 2 have only the texts of warnings, without codes.
  if (!has_diagnostics) {
    for (const std::string& text : warnings) builder.warn(kUnclassified(text));
  }
  return header;
}

}  // namespace stackwire
