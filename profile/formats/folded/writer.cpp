#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profile/formats/folded/folded.h"
#include "profile/query/report.h"

namespace stackwire {
namespace {

/// By thread, then by stack.
using FoldedCosts = std::map<std::pair<std::size_t, StackId>, Cost>;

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

/// Spans are no samples, and a format without timestamps may give each sample any length.
bool samples_measure_time(const Profile& profile, const FoldedCosts& costs) {
  Cost all;
  for (const auto& [key, cost] : costs) all += cost;
  if (all.samples == 0) return false;
  if (all.time == Duration{}) return true;
  double misplaced = 0;
  for (const auto& [key, cost] : costs) {
    if (profile.clock != Clock::none && cost.samples > 0) continue;
    misplaced +=
        std::abs(static_cast<double>(cost.samples) / static_cast<double>(all.samples) -
                 static_cast<double>(cost.time.count()) / static_cast<double>(all.time.count()));
  }
  constexpr double kTolerance = 0.05;
  return misplaced < kTolerance;
}

}  // namespace

OutputGenerator write_folded(std::shared_ptr<const Profile> profile) {
  FoldedCosts costs;
  for (std::size_t thread = 0; thread < profile->threads.size(); ++thread) {
    for (const Sample sample : profile->threads[thread].samples) {
      if (sample.stack != StackId::idle)
        costs[{thread, sample.stack}] += {sample.weight, sample.duration};
    }
  }
  if (costs.empty()) co_return;
  const bool by_samples = samples_measure_time(*profile, costs);
  const bool one_thread = costs.begin()->first.first == costs.rbegin()->first.first;
  std::vector<std::string> names;
  for (const Function& frame : profile->functions) names.push_back(folded_name(frame));

  std::string text;
  for (const auto& [key, cost] : costs) {
    const std::uint64_t count = by_samples ? cost.samples : to_microseconds(cost.time);
    if (count == 0) continue;
    if (!one_thread) text += folded_heading(*profile, profile->threads[key.first]);
    for (const FunctionId frame : profile->frames_of(key.second)) {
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
