#include <fmt/core.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/formats/speedscope/speedscope.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

std::string speedscope_frame(const Function& function) {
  std::string json = R"({"name":)" + json_string(shown_name(function));
  if (!function.url.empty()) json += R"(,"file":)" + json_string(function.url);
  if (function.line >= 0) json += fmt::format(R"(,"line":{})", std::int64_t{function.line} + 1);
  if (function.column >= 0) json += fmt::format(R"(,"col":{})", std::int64_t{function.column} + 1);
  return json + '}';
}

/// Each sample's stack and weight, with the gaps before them.
std::vector<std::pair<StackId, std::int64_t>> weighted_stacks(const Selection& selection,
                                                              ThreadIndex thread, MetricId metric) {
  std::vector<std::pair<StackId, std::int64_t>> rows;
  Timestamp reached = selection.bounds().start;
  selection.for_each_sample(thread, metric, [&](const Sample& sample) {
    if (sample.worth() <= 0) return;
    if (selection.metric().is_time()) {
      if (sample.time > reached) rows.emplace_back(StackId::idle, (sample.time - reached).count());
      reached = std::max(reached, sample.time) + Duration(sample.worth());
    }
    rows.emplace_back(sample.stack, sample.worth());
  });
  return rows;
}

}  // namespace

OutputGenerator write_speedscope(Selection selection) {
  const Profile& profile = selection.profile();
  std::string text =
      R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"stackwire@)" STACKWIRE_VERSION
      R"(","shared":{"frames":[)";
  const auto close_list = [&text](std::string_view end) {
    if (text.back() == ',') text.pop_back();
    text += end;
  };
  for (const Function& function : profile.functions) {
    if (text.size() >= kPieceBytes) co_yield std::exchange(text, {});
    text += speedscope_frame(function) + ',';
  }
  close_list(R"(]},"profiles":[)");
  const Unit unit = selection.metric().unit;
  for (const ThreadIndex index : selection.threads()) {
    const MetricId metric = selection.metric_of(index);
    const auto rows = weighted_stacks(selection, index, metric);
    if (rows.empty()) continue;
    const Thread& thread = profile[index];
    // This is py-spy's form of the name, from which readers take the ids.
    const std::string name = fmt::format(R"(Process {} Thread {} "{}")",
                                         profile[thread.process].pid, thread.tid, thread.name);
    text +=
        fmt::format(R"({{"type":"sampled","name":{},"unit":"{}","stackwireMetric":{},"samples":[)",
                    json_string(name), unit == Unit::count ? "none" : to_string(unit),
                    json_string(profile[metric].name));
    std::vector<std::int64_t> frames;
    for (const auto& [stack, weight] : rows) {
      if (text.size() >= kPieceBytes) co_yield std::exchange(text, {});
      frames.clear();
      for (const FunctionId function : profile.functions_of(stack))
        frames.push_back(index_of(function));
      append_numbers(text += '[', frames);
      text += "],";
    }
    close_list(R"(],"weights":[)");
    std::int64_t sum = 0;
    for (const auto& [stack, weight] : rows) {
      if (text.size() >= kPieceBytes) co_yield std::exchange(text, {});
      text += std::to_string(weight) + ',';
      sum += weight;
    }
    close_list(fmt::format(R"(],"startValue":0,"endValue":{}}},)", sum));
  }
  close_list("]}\n");
  co_yield std::move(text);
}

}  // namespace stackwire
