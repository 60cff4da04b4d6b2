#include "profile/render/json_fields.h"

#include <nlohmann/json.hpp>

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
}

}  // namespace stackwire
