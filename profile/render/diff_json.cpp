#include "profile/render/diff_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "profile/render/json_fields.h"

namespace stackwire {
namespace {

void set_change(OrderedJson& object, const std::string& name, const Diff::Change& change,
                Unit unit) {
  const std::int64_t before_us = microseconds_of(change.before, unit);
  const std::int64_t after_us = microseconds_of(change.after, unit);
  object[name + "_before_us"] = before_us;
  object[name + "_after_us"] = after_us;
  object[name + "_change_us"] = after_us - before_us;
  object[name + "_before"] = change.before;
  object[name + "_after"] = change.after;
  object[name + "_change"] = change.growth();
}

OrderedJson interval_json(const Judgement& judgement) {
  return judgement.interval ? OrderedJson(*judgement.interval) : OrderedJson();
}

OrderedJson assessment_json(const Assessment& assessment) {
  OrderedJson measures = OrderedJson::object();
  for (const auto& [kind, name, unit, judgement] : assessment.measures) {
    measures[name] = {
        {"verdict", to_string(judgement.verdict)}, {"change", judgement.change},
        {"interval", interval_json(judgement)},    {"before", std::llround(judgement.before)},
        {"after", std::llround(judgement.after)},  {"unit", to_string(unit)}};
  }
  const Measure* total = assessment.find(MeasureKind::total);
  const std::size_t runs_needed = assessment.runs_needed();
  return {
      {"verdict", to_string(assessment.verdict())},
      {"measures", measures},
      {"change", total != nullptr ? OrderedJson(total->judgement.change) : OrderedJson()},
      {"interval", total != nullptr ? interval_json(total->judgement) : OrderedJson()},
      {"confidence", assessment.test == TestKind::none ? OrderedJson() : OrderedJson(kConfidence)},
      {"test", to_string(assessment.test)},
      {"runs_before", assessment.runs_before},
      {"runs_after", assessment.runs_after},
      {"runs_needed", runs_needed == 0 ? OrderedJson() : OrderedJson(runs_needed)}};
}

/// Adds the totals and the functions to the open object.
void write_diff(JsonWriter& out, const Diff& diff, std::size_t top) {
  const Unit unit = diff.metric.unit;
  OrderedJson totals;
  set_change(totals, "busy", diff.total, unit);
  out.members(totals);
  out.new_line().key("metric").value(metric_json(diff.metric, diff.total.after));
  out.new_line().key("functions").open_array();
  OrderedJson object;
  for (const Diff::Row& row :
       std::span(diff.functions).first(std::min(top, diff.functions.size()))) {
    set_function(object, row.function);
    set_change(object, "self", row.self, unit);
    set_change(object, "total", row.total, unit);
    object["moved"] = row.moved;
    object["within_noise"] = row.within_noise;
    out.new_line().value(object);
  }
  out.close();
}

}  // namespace

std::string diff_json(const Diff& diff, std::size_t top) {
  JsonWriter out;
  write_diff(out.open_object(), diff, top);
  return out.new_line().members(diagnostics_json(diff.diagnostics)).finish() + '\n';
}

std::string diff_json(const Comparison& comparison, std::size_t top) {
  const std::optional<Diff>& diff = comparison.diff;
  JsonWriter out;
  out.open_object().members(assessment_json(comparison.assessment)).new_line();
  if (diff) {
    write_diff(out, *diff, top);
  } else {
    out.key("functions").open_array().close();
  }
  out.new_line().key("causes").open_array();
  for (const Diff& cause : comparison.causes) {
    write_diff(out.new_line().open_object(), cause, top);
    out.close();
  }
  out.close().new_line().members(diagnostics_json(diff ? diff->diagnostics : Diagnostics()));
  return out.finish() + '\n';
}

}  // namespace stackwire
