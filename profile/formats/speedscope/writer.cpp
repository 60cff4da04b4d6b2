#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/formats/speedscope/speedscope.h"
#include "profile/render/format.h"
#include "profile/render/json_writer.h"

namespace stackwire {
namespace {

OrderedJson speedscope_frame(const Function& function) {
  OrderedJson frame;
  frame["name"] = shown_name(function);
  if (!function.url.empty()) frame["file"] = function.url;
  if (function.line >= 0) frame["line"] = std::int64_t{function.line} + 1;
  if (function.column >= 0) frame["col"] = std::int64_t{function.column} + 1;
  return frame;
}

/// Each sample's stack and weight, with the gaps before them.
std::vector<std::pair<StackId, std::int64_t>> weighted_stacks(const Selection& selection,
                                                              ThreadIndex thread, MetricId metric) {
  std::vector<std::pair<StackId, std::int64_t>> rows;
  Timestamp reached = selection.bounds().start;
  selection.for_each_sample(thread, metric, [&](const Sample& sample) {
    if (sample.weight() <= 0) return;
    if (selection.metric().is_time()) {
      if (sample.time > reached) rows.emplace_back(StackId::idle, (sample.time - reached).count());
      reached = std::max(reached, sample.time) + Duration(sample.weight());
    }
    rows.emplace_back(sample.stack, sample.weight());
  });
  return rows;
}

}  // namespace

OutputGenerator write_speedscope(Selection selection) {
  const Profile& profile = selection.profile();
  JsonWriter out;
  out.open_object().key("$schema").value("https://www.speedscope.app/file-format-schema.json");
  out.key("exporter").value("stackwire@" STACKWIRE_VERSION);
  out.key("shared").open_object().key("frames").open_array();
  for (const Function& function : profile.functions) {
    if (out.size() >= kPieceBytes) co_yield out.take();
    out.value(speedscope_frame(function));
  }
  out.close().close().key("profiles").open_array();
  const Unit unit = selection.metric().unit;
  for (const ThreadIndex index : selection.threads()) {
    const MetricId metric = selection.metric_of(index);
    const auto rows = weighted_stacks(selection, index, metric);
    if (rows.empty()) continue;
    const Thread& thread = profile[index];
    // This is py-spy's form of the name, from which readers take the ids.
    const std::string name = fmt::format(R"(Process {} Thread {} "{}")",
                                         profile[thread.process].pid, thread.tid, thread.name);
    out.open_object().key("type").value("sampled").key("name").value(name);
    out.key("unit")
        .value(unit == Unit::count ? "none" : to_string(unit))
        .key("stackwireMetric")
        .value(profile[metric].name)
        .key("samples")
        .open_array();
    std::vector<std::int64_t> frames;
    for (const auto& [stack, weight] : rows) {
      if (out.size() >= kPieceBytes) co_yield out.take();
      frames.clear();
      for (const FunctionId function : profile.functions_of(stack))
        frames.push_back(index_of(function));
      out.numbers(frames);
    }
    out.close().key("weights").open_array();
    std::int64_t sum = 0;
    for (const auto& [stack, weight] : rows) {
      if (out.size() >= kPieceBytes) co_yield out.take();
      out.number(weight);
      sum += weight;
    }
    out.close().key("startValue").number(0).key("endValue").number(sum).close();
  }
  co_yield out.finish() + '\n';
}

}  // namespace stackwire
