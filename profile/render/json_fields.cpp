#include "profile/render/json_fields.h"

#include <nlohmann/json.hpp>

#include "profile/query/code_ids.h"

namespace stackwire {

OrderedJson metric_json(const Metric& metric, std::int64_t total) {
  return {{"name", metric.name}, {"unit", to_string(metric.unit)}, {"total", total}};
}

void set_function(OrderedJson& object, const Function& function) {
  object["name"] = function.name;
  object["kind"] = to_string(function.kind);
  object["url"] = function.url;
  object["line"] = std::int64_t{function.line} + 1;
  object["library"] = function.library;
  object["function_id"] = id_text(function_id(function));
}

OrderedJson diagnostics_json(const Diagnostics& diagnostics) {
  OrderedJson list = OrderedJson::array();
  for (const Diagnostic& diagnostic : diagnostics) {
    list.push_back({{"code", diagnostic.code},
                    {"severity", to_string(diagnostic.severity)},
                    {"text", diagnostic.text}});
  }
  return {{"warnings", warning_texts(diagnostics)}, {"diagnostics", std::move(list)}};
}

OrderedJson stored_diagnostics_json(const Diagnostics& diagnostics) {
  OrderedJson object = diagnostics_json(diagnostics);
  for (std::size_t i = 0; i < diagnostics.size(); ++i)
    object["diagnostics"][i]["arguments"] = diagnostics[i].arguments;
  return object;
}

}  // namespace stackwire
