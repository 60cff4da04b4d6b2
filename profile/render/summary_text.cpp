#include "profile/render/summary_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/render/format.h"
#include "profile/render/memory_output.h"
#include "profile/render/report_text.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kOnlyFirstRows{"only_first_rows", "Only the top rows are shown.",
                                        Severity::note};

/// A table that can be given more or fewer rows.
struct SummaryPart {
  std::function<std::string(std::size_t rows)> make;
  std::size_t most_rows = 0;
  std::size_t rows = 0;
  std::string text;
};

std::size_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

/// Counts a line that a terminal would wrap as several.
std::size_t screen_lines(std::string_view text, std::size_t columns) {
  std::size_t lines = 0;
  while (!text.empty())
    lines += 1 + (std::max<std::size_t>(columns_of(take_line(text)), 1) - 1) / columns;
  return lines;
}

/// Gives each part one more row in turn, up to `most_rows`, and takes their lines from `room`.
void grow_parts(std::initializer_list<SummaryPart*> parts, std::size_t most_rows,
                std::size_t& room) {
  for (std::size_t rows = 1; rows <= most_rows; ++rows) {
    for (SummaryPart* part : parts) {
      if (rows != part->rows + 1 || rows > part->most_rows) continue;
      std::string text = part->make(rows);
      const std::size_t free = room + count_lines(part->text);
      if (count_lines(text) > free) continue;
      room = free - count_lines(text);
      part->rows = rows;
      part->text = std::move(text);
    }
  }
}

/// How many own lines say something that the table of functions does not.
std::size_t own_lines_worth_showing(const Report& report) {
  const std::vector<LineCost>& rows = report.summary->own_lines;
  const auto end = std::ranges::find_if(
      rows, [&](const LineCost& row) { return row.self.amount <= report.total / 200; });
  const bool has_lines = std::ranges::any_of(rows.begin(), end, &LineCost::line);
  return has_lines && !report.is_about_waits() ? end - rows.begin() : 0;
}

/// Only a recording of several process trees has cgroups.
bool has_unrelated_processes(const Report& report) {
  return std::ranges::any_of(report.threads,
                             [](const Report::ThreadRow& row) { return !row.cgroup.empty(); });
}

/// A script's few helper processes are not worth a table.
std::size_t commands_worth_showing(const Report& report) {
  if (has_unrelated_processes(report)) return report.threads.size();
  const Summary& summary = *report.summary;
  const Duration whole = summary.wall.value_or(WallTime{}).whole();
  const std::size_t count = std::ranges::count_if(summary.commands, [&](const CommandCost& row) {
    return (row.wall && *row.wall > whole / 100) || row.total > report.total / 100;
  });
  return count > 1 ? count : 0;
}

bool has_several_busy_threads(const Report& report) {
  return !report.metric.overlaps() && std::ranges::count_if(report.threads, [&](const auto& row) {
                                        return row.total > report.total / 10;
                                      }) > 1;
}

}  // namespace

std::string wall_time_line(const Summary& summary, const TextStyle& style) {
  if (!summary.wall) return "";
  const auto& [running, waiting, kept] = *summary.wall;
  const Duration longest = std::max({running, waiting, kept});
  const char* mostly =
      longest == running ? "computed" : (longest == waiting ? "waited" : "was kept from running");
  const auto percent = [&](Duration part) { return 100.0 * part / summary.wall->whole(); };
  return colored(fmt::format("The program {}:", mostly), Color::bold, style) +
         fmt::format(" {:.0f}% running, {:.0f}% blocked, {:.0f}% without a CPU\n", percent(running),
                     percent(waiting), percent(kept));
}

std::string process_table(const Report& report, std::size_t top, const TextStyle& style) {
  // Each process is represented by its first thread, which gets the total of them all.
  std::vector<Report::ThreadRow> rows;
  std::map<std::pair<std::int64_t, std::string_view>, std::size_t> row_of;
  for (const Report::ThreadRow& thread : report.threads) {
    const auto [entry, is_new] =
        row_of.try_emplace({thread.pid, thread.process_title}, rows.size());
    if (is_new) {
      rows.push_back(thread);
    } else {
      rows[entry->second].total += thread.total;
    }
  }
  if (rows.size() < 2) return "";
  std::ranges::stable_sort(rows, std::greater(), &Report::ThreadRow::total);
  TextTable table({total_word(report.metric), "", "pid", "process"});
  for (const Report::ThreadRow& row : std::span(rows).first(std::min(top, rows.size()))) {
    // Pid 0 is a pseudo-process, such as "(other processes)".
    table.add({amount_text(row.total, report.metric.unit), share_text(row.total, report.total),
               row.pid == 0 ? "" : std::to_string(row.pid)},
              {row.process_title, row.container.empty() ? "" : "container " + row.container});
  }
  return table.text(style);
}

std::string commands_table(const Report& report, std::size_t top, const TextStyle& style) {
  if (has_unrelated_processes(report)) return process_table(report, top, style);
  const std::span<const CommandCost> rows = report.summary->commands;
  if (rows.size() < 2) return "";
  const bool has_wall = rows.front().wall.has_value();
  const Duration whole = report.summary->wall.value_or(WallTime{}).whole();
  TextTable table({has_wall ? "wall" : "", "", total_word(report.metric), "processes", "command"});
  for (const CommandCost& row : rows.first(std::min(top, rows.size()))) {
    table.add({row.wall ? milliseconds_text(*row.wall) : "",
               row.wall ? share_text(row.wall->count(), whole.count()) : "",
               amount_text(row.total, report.metric.unit), std::to_string(row.processes)},
              {row.title});
  }
  return table.text(style);
}

std::string summary_text(const Report& report, std::size_t lines, const TextStyle& style,
                         const SourceLookup& source_of) {
  constexpr std::size_t kFewRows = 3;
  constexpr std::size_t kMostRows = 10;
  const std::string heading = report_heading(report, style, style.wording(kOnlyFirstRows()));
  SummaryPart own{[&](std::size_t rows) { return own_lines_table(report, rows, style, source_of); },
                  std::min(own_lines_worth_showing(report), kMostRows)};
  SummaryPart commands{[&](std::size_t rows) { return commands_table(report, rows, style); },
                       std::min(commands_worth_showing(report), kMostRows)};
  SummaryPart threads{[&](std::size_t rows) { return thread_table(report, rows, style); },
                      commands.most_rows == 0 && has_several_busy_threads(report) ? kMostRows : 0};
  SummaryPart functions{[&](std::size_t rows) { return first_functions(report, rows, style); },
                        lines};
  SummaryPart waits{[&](std::size_t rows) { return notable_waits_table(report, rows, style); },
                    report.metric.unit == Unit::bytes ? 0 : kMostRows};
  SummaryPart memory{[&](std::size_t rows) { return memory_table(*report.memory, rows, style); },
                     report.memory ? kMostRows : 0};
  const std::size_t verdict_lines = report.summary->wall ? 1 : 0;
  const std::size_t taken = screen_lines(heading, style.columns) + verdict_lines;
  std::size_t room = lines - std::min(lines, taken);
  const std::string start = wall_time_line(*report.summary, style) + heading;
  if (report.is_about_waits() && !report.waits.empty()) {
    // The functions of a wait are those of the C library, so only the rows that explain it count.
    waits = {[&](std::size_t rows) { return waits_table(report, rows, style); }, lines};
    grow_parts({&waits}, lines, room);
    return start + waits.text;
  }
  const WallTime wall = report.summary->wall.value_or(WallTime{});
  // Whoever records allocations is asking about memory, so that table gets its rows first.
  constexpr std::size_t kFirstMemoryRows = 5;
  grow_parts({&memory}, kFirstMemoryRows, room);
  grow_parts({&own, &commands, &waits}, kFewRows, room);
  if (wall.waiting > wall.running) grow_parts({&waits}, kMostRows, room);
  grow_parts({&functions}, kFewRows, room);
  grow_parts({&memory, &waits, &own, &commands}, 2 * kFewRows, room);
  grow_parts({&threads}, kFewRows, room);
  grow_parts({&memory, &waits, &own, &commands, &functions, &threads}, lines, room);
  return start + memory.text + commands.text + threads.text + own.text + functions.text +
         waits.text;
}

}  // namespace stackwire
