#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profile/formats/folded/folded.h"
#include "profile/model/function_stacks.h"
#include "profile/query/totals.h"

namespace stackwire {
namespace {

/// By thread, then by stack.
using FoldedCosts = std::map<std::pair<ThreadIndex, StackId>, Cost>;

/// The format has no escapes, so what would end a name or a line is replaced.
std::string folded_text(std::string text) {
  std::ranges::replace(text, ';', ':');
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

std::string folded_name(const Function& frame) {
  if (frame.kind == FunctionKind::kernel) return folded_text(frame.name) + "_[k]";
  if (!frame.name.empty()) return folded_text(frame.name);
  if (frame.url.empty() || frame.line < 0) return std::string(kAnonymousName);
  return folded_text(
      fmt::format("{} ({}:{})", kAnonymousName, frame.url, std::int64_t{frame.line} + 1));
}

std::string folded_heading(const Profile& profile, const Thread& thread) {
  const Process& process = profile[thread.process];
  const std::string own = folded_text(
      fmt::format("thread ({}){}{}", thread.tid, thread.name.empty() ? "" : ": ", thread.name));
  if (profile.processes.size() == 1) return own + ';';
  return fmt::format("process {}:\"{}\";{};", process.pid, folded_text(process.name), own);
}

/// Whether sample counts give each function its share of self time and total time, to within one
/// percentage point. They do not if sources sample at different rates, or samples have different
/// weights.
bool samples_measure_time(const FoldedCosts& costs, const Profile& profile) {
  Cost all;
  std::map<std::pair<ThreadIndex, FunctionId>, Cost> of_function;
  std::vector<Cost> of_stack(profile.stacks.size());
  for (const auto& [key, cost] : costs) {
    all += cost;
    of_function[{key.first, profile.function_of(key.second)}] += cost;
    of_stack[index_of(key.second)] += cost;
  }
  if (all.samples == 0) return false;
  if (all.amount == 0) return true;
  const auto excess = [&](const Cost& cost) {
    return static_cast<double>(cost.samples) / static_cast<double>(all.samples) -
           static_cast<double>(cost.amount) / static_cast<double>(all.amount);
  };
  // The sum of all overstated shares bounds the error of any set of rows.
  double overstated = 0;
  for (const auto& [key, cost] : of_function) overstated += std::max(0.0, excess(cost));
  constexpr double kTolerance = 0.01;
  return overstated < kTolerance &&
         std::ranges::all_of(
             row_costs(profile, of_stack, rows_by_function(profile)),
             [&](const SelfAndTotal& row) { return std::abs(excess(row.total)) < kTolerance; });
}

FoldedCosts folded_costs(const Selection& selection) {
  const FunctionStacks merged(selection.profile());
  FoldedCosts costs;
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(thread, [&](const Sample& sample) {
      if (sample.stack != StackId::idle) costs[{thread, merged(sample.stack)}] += cost_of(sample);
    });
  }
  return costs;
}

}  // namespace

OutputGenerator write_folded(Selection selection) {
  const Profile& profile = selection.profile();
  const FoldedCosts costs = folded_costs(selection);
  if (costs.empty()) co_return;
  const bool is_time = selection.metric().is_time();
  const bool by_samples = is_time && samples_measure_time(costs, profile);
  const bool one_thread = costs.begin()->first.first == costs.rbegin()->first.first;
  std::vector<std::string> names;
  names.reserve(profile.functions.size());
  for (const Function& frame : profile.functions) names.push_back(folded_name(frame));

  std::string text;
  for (const auto& [key, cost] : costs) {
    const std::int64_t amount = is_time ? to_microseconds(Duration(cost.amount)) : cost.amount;
    const std::uint64_t count = by_samples ? cost.samples : std::max<std::int64_t>(amount, 0);
    if (count == 0) continue;
    if (!one_thread) text += folded_heading(profile, profile[key.first]);
    for (const FunctionId frame : profile.functions_of(key.second)) {
      if (text.size() >= kPieceBytes) {
        co_yield text;
        text.clear();
      }
      text.append(names[index_of(frame)]).push_back(';');
    }
    text.back() = ' ';
    text += fmt::format("{}\n", count);
  }
  co_yield std::move(text);
}

}  // namespace stackwire
