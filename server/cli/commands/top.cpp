#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "profile/base/text.h"
#include "profile/query/totals.h"
#include "profile/render/format.h"
#include "profile/render/report_text.h"
#include "profile/render/summary_text.h"
#include "protocol/recording/recording.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/recording_lifetime.h"
#include "server/cli/terminal/terminal.h"

namespace stackwire::cli {
namespace {

/// Lists the functions that hold the heap at its peak. If allocations are not sampled, it lists the
/// functions that grow resident memory.
std::string memory_table(const Profile& profile, std::size_t rows, const TextStyle& style) {
  for (const std::string_view name : {kPeakSpaceMetric, kResidentGrowthMetric}) {
    if (!profile.find_metric(name)) continue;
    const Report report = make_report(Selection(profile, {.metric = std::string(name)}));
    if (report.total == 0) continue;
    std::string heading = fmt::format("{} {}", amount_text(report.total, Unit::bytes),
                                      name == kPeakSpaceMetric ? "held at most" : "made resident");
    if (const auto all = profile.find_metric(kAllocSpaceMetric); all && name == kPeakSpaceMetric)
      heading += fmt::format(", {} allocated", amount_text(total_of(profile, *all), Unit::bytes));
    return '\n' + colored(heading, Color::bold, style) + function_table(report, rows, style);
  }
  return "";
}

/// One screen: the threads, functions and waits of the last interval, in `lines` lines.
std::string screen_text(const Profile& profile, const std::string& title, std::size_t lines,
                        const TextStyle& style) {
  const Report report = make_report(profile);
  const Duration length = std::max(profile.end() - profile.start(), Duration(1));
  const std::string load =
      report.metric.name == kCpuMetric
          ? fmt::format(" ({} of a core)", share_text(report.total, length.count()))
          : "";
  const std::string heading = fmt::format(
      "{}: {} {} in the last {}{}", printable(title), amount_text(report.total, report.metric.unit),
      total_word(report.metric), milliseconds_text(length), load);
  std::string text =
      colored(std::string(first_columns(heading, style.columns)), Color::bold, style) + '\n';
  for (const Diagnostic& notice : worded(profile.notices(), with_advice)) {
    const std::string line =
        fmt::format("{}: {}", to_string(notice.severity), printable(notice.text));
    text += std::string(first_columns(line, style.columns)) + '\n';
  }
  const bool is_of_group = std::ranges::any_of(
      profile.processes, [](const Process& process) { return !process.cgroup.empty(); });
  text += is_of_group && profile.processes.size() > 1 ? process_table(report, lines / 4, style)
                                                      : thread_table(report, lines / 6, style);
  for (const Selection& other : Selection(profile).threads_in_other_metrics())
    text += thread_table(make_report(other), lines / 6, style);
  const std::string below =
      notable_waits_table(report, lines / 6, style) + memory_table(profile, lines / 5, style);
  // The table of functions has an empty line, a heading and a footer, and the cursor needs a line.
  const std::size_t taken = std::ranges::count(text + below, '\n') + 4;
  return text + function_table(report, lines > taken ? lines - taken : 1, style) + below;
}

void draw(const Profile& profile, const std::string& title) {
  constexpr std::size_t kLinesInFile = 36;
  constexpr std::string_view kClearScreen = "\x1b[H\x1b[J";
  const std::optional<std::size_t> lines = lines_of_terminal(STDOUT_FILENO);
  const std::string text =
      screen_text(profile, title, lines.value_or(kLinesInFile), style_of(STDOUT_FILENO));
  print_result(lines ? std::string(kClearScreen) + text : text + '\n');
}

}  // namespace

int top(const TopOptions& options) {
  Signals signals;
  QuietSources sources(options.sources, signals);
  const Service& service = sources.service;
  // Keep the history, so that each interval includes blocks still live from earlier intervals.
  if (service.samples_memory) sources.service.targets.keep({}, service.interval);
  const Target& target = service.targets.front();
  const auto begin = [&] { return std::make_unique<Recording>(service, target, service.interval); };
  std::unique_ptr<Recording> recording = begin();
  release_sources(sources);

  const Duration refresh = options.refresh.value_or(std::chrono::seconds(1));
  Timestamp due = monotonic_now() + refresh;
  bool has_drawn = false;
  const int status = wait_until_done(sources, signals, options.duration, [&] {
    if (monotonic_now() < due || sources.ended()) return;
    // The next interval begins before this one ends, so that the sources go on sampling.
    draw(*std::move(*std::exchange(recording, begin())).finish(), target.info().title);
    has_drawn = true;
    due = monotonic_now() + refresh;
  });
  const std::shared_ptr<const Profile> rest = std::move(*recording).finish();
  if (!has_drawn) draw(*rest, target.info().title);
  if (sources.command) warn_of_orphans(*sources.command);
  return status;
}

}  // namespace stackwire::cli
