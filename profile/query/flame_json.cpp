#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/query/flame_graph.h"
#include "profile/query/wording.h"

namespace stackwire {

std::string flame_json(const FlameGraph& graph, bool compared) {
  const auto time = [compared](std::string_view name, const FlameGraph::Times& times) {
    std::string fields = fmt::format(R"("{}_us":{})", name, to_microseconds(times[0]));
    if (compared) fields += fmt::format(R"(,"{}_before_us":{})", name, to_microseconds(times[1]));
    return fields;
  };
  JsonList bars;
  for (const FlameGraph::Bar& bar : graph.bars) {
    bars.add(fmt::format(
        "\n  "
        R"({{"id":{},"caller":{},{},{},{},{},"matches":{},"pruned_matches":{}}})",
        bar.id, bars.empty() ? "null" : std::to_string(bar.caller),
        function_json_fields(bar.function.as<std::string>()), time("self", bar.self),
        time("total", bar.total), time("pruned", bar.pruned), bar.matches, bar.pruned_matches));
  }
  return fmt::format("{{{},{},\"focus\":{},\n \"bars\":[{}]}}\n", time("busy", graph.busy),
                     time("matched", graph.matched), graph.focus, bars.text());
}

}  // namespace stackwire
