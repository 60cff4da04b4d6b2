#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/query/flame_graph.h"
#include "profile/query/spelling.h"

namespace stackwire {

std::string flame_json(const FlameGraph& graph, bool compared) {
  const auto amount = [&](std::string_view name, const FlameGraph::Amounts& amounts) {
    const auto keys = [&](std::string_view side, std::int64_t value) {
      return fmt::format(R"("{0}{1}":{2},"{0}{1}_us":{3})", name, side, value,
                         microseconds_of(value, graph.metric.unit));
    };
    return keys("", amounts[0]) + (compared ? ',' + keys("_before", amounts[1]) : "");
  };
  JsonList bars;
  for (const FlameGraph::Bar& bar : graph.bars) {
    bars.add(fmt::format(
        "\n  "
        R"({{"id":{},"caller":{},{},{},{},{},"matches":{},"pruned_matches":{}}})",
        bar.id, bars.empty() ? "null" : std::to_string(bar.caller),
        function_json_fields(bar.function), amount("self", bar.self), amount("total", bar.total),
        amount("pruned", bar.pruned), bar.matches, bar.pruned_matches));
  }
  return fmt::format("{{\"metric\":{},{},{},\"focus\":{},\n \"bars\":[{}]}}\n",
                     metric_json(graph.metric, graph.total[0]), amount("busy", graph.total),
                     amount("matched", graph.matched), graph.focus, bars.text());
}

}  // namespace stackwire
