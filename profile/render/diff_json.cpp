#include "profile/render/diff_json.h"

#include <algorithm>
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

OrderedJson judgement_json(const Diff& diff, const Judgement& judgement) {
  const auto& [verdict, change, interval, runs_needed] = judgement;
  return {{"verdict", to_string(verdict)},
          {"change", change},
          {"interval", interval ? OrderedJson(*interval) : OrderedJson()},
          {"confidence", kConfidence},
          {"test", "welch"},
          {"runs_before", diff.runs_before},
          {"runs_after", diff.runs_after},
          {"runs_needed", runs_needed == 0 ? OrderedJson() : OrderedJson(runs_needed)}};
}

}  // namespace

std::string diff_json(const Diff& diff, std::size_t top) {
  const Unit unit = diff.metric.unit;
  OrderedJson totals = diff.judgement ? judgement_json(diff, *diff.judgement) : OrderedJson();
  set_change(totals, "busy", diff.total, unit);
  JsonWriter out;
  out.open_object().members(totals);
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
  out.close().new_line().members(diagnostics_json(diff.diagnostics));
  return out.finish() + '\n';
}

}  // namespace stackwire
