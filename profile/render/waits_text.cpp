#include "profile/render/waits_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/text.h"
#include "profile/query/names.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

std::string waiters_text(const WaitRow& row) {
  if (row.waiters > 1)
    return fmt::format("{} {} {}", row.waiters, row.is_task ? "tasks" : "threads", row.waiter);
  return row.is_task ? "task " + row.waiter : row.waiter;
}

std::string waited_text(Duration time, Duration estimated) {
  return (estimated > time / 10 ? "~" : "") + milliseconds_text(time);
}

std::string wait_text(const WaitRow& row) {
  const bool has_place = row.function != kPreemptedFunction.name;
  return fmt::format("{}{}: {}", waiters_text(row), has_place ? " in " + row.function : "",
                     wait_title(row));
}

void add_wait_row(TextTable& table, WaitRow row, const TextStyle& style) {
  constexpr std::size_t kColumnsOfFigures = 21;
  constexpr std::size_t kShortestPart = 16;
  const std::string place = line_place(row.url, row.line);
  // The table would cut the middle out of a long row, and that is where the cause stands.
  for (std::string* part : {&row.ender_function, &row.object, &row.function, &row.waiter}) {
    const std::size_t columns = kColumnsOfFigures + columns_of(wait_text(row)) + columns_of(place);
    if (style.whole || columns <= style.columns) break;
    // An address must stay whole, and a path has its name at the end.
    if (part == &row.object && !part->starts_with('/')) continue;
    const std::size_t left =
        columns_of(*part) - std::min(columns_of(*part), columns - style.columns);
    *part = shortened_name(*part, std::max(left, kShortestPart));
  }
  table.add({waited_text(row.time, row.estimated), std::to_string(row.count)},
            {wait_text(row), place});
}

/// Adds one row for the idleness of threads or of tasks. The two are never added up.
void add_idle_row(TextTable& table, std::span<const WaitRow> rows, bool of_tasks) {
  WaitRow sum;
  const WaitRow* largest = nullptr;
  std::size_t places = 0;
  for (const WaitRow& row : rows) {
    if (!row.is_idle() || row.is_task != of_tasks) continue;
    if (++places == 1) largest = &row;
    sum.time += row.time;
    sum.estimated += row.estimated;
    sum.count += row.count;
  }
  if (largest == nullptr) return;
  // A thread that runs none of the program's code is known by its name, and not by the C library's.
  const std::string place = largest->function.starts_with("__") ? "" : " in " + largest->function;
  table.add({waited_text(sum.time, sum.estimated), std::to_string(sum.count)},
            {fmt::format("idle {}{} {}", of_tasks ? "tasks" : "threads",
                         places > 1 ? ", such as" : ":", largest->waiter + place)},
            Color::faint);
}

/// Lists the rows that are not idle and have at least this importance, or all if there is none.
std::string table_of_waits(std::span<const WaitRow> rows, std::size_t top,
                           std::optional<double> least, const TextStyle& style) {
  const bool has_tasks = std::ranges::any_of(rows, &WaitRow::is_task);
  TextTable table(
      {"waited", "times", has_tasks ? "waiter, place and cause" : "thread, place and cause"});
  for (const WaitRow& row : rows) {
    if (top == 0 || (least && row.importance <= *least)) break;
    add_wait_row(table, row, style);
    --top;
  }
  if (least) {
    for (const bool of_tasks : {false, true}) add_idle_row(table, rows, of_tasks);
  }
  return table.text(style);
}

}  // namespace

std::string line_place(std::string_view url, std::uint32_t line) {
  const std::string file(file_name(url).empty() ? url : file_name(url));
  return file.empty() || line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string wait_title(const WaitRow& row) {
  if (row.cause == WaitCause::ready) return "ready to run, but not scheduled";
  std::string title(row.cause == WaitCause::other ? to_string(WaitKind::blocked)
                                                  : to_string(row.cause));
  if (row.cause == WaitCause::other && row.is_task) title = "suspended";
  if (!row.object.empty()) title += ' ' + row.object;
  // A loop may have been woken by something else, so this is all that is known about the peer.
  if (row.cause == WaitCause::poll && row.is_unanswered) title += ", unanswered";
  if (row.ender.empty()) return title;
  title += (row.cause == WaitCause::lock ? ", held by " : ", waiting for ") + row.ender;
  return row.ender_function.empty() ? title : title + " in " + row.ender_function;
}

std::string waits_table(const Report& report, std::size_t top, const TextStyle& style) {
  const bool is_all_idle = std::ranges::all_of(report.waits, &WaitRow::is_idle);
  return table_of_waits(report.waits, top,
                        style.whole || is_all_idle ? std::nullopt : std::optional(0.0), style);
}

std::string notable_waits_table(const Report& report, std::size_t top, const TextStyle& style) {
  const double least = std::chrono::duration<double>(report.length).count() / 400;
  if (!report.waits.empty() && report.waits.front().importance > least)
    return table_of_waits(report.waits, top, least, style);
  const bool has_run = Duration(report.total) >= report.length / 100;
  return has_run ? "" : table_of_waits(report.waits, top, std::nullopt, style);
}

std::string stalls_table(const std::vector<Stall>& stalls, std::size_t top,
                         const TextStyle& style) {
  if (stalls.empty()) {
    return fmt::format("\nNo stalls: no event loop was seen to go {} ms without polling.\n",
                       kShortestStall / std::chrono::milliseconds(1));
  }
  TextTable table({"stalled", "blocked", "from", "thread and function"});
  for (const Stall& stall : std::span(stalls).first(std::min(top, stalls.size()))) {
    table.add(
        {milliseconds_text(stall.time.length()), milliseconds_text(stall.blocked),
         milliseconds_text(stall.from)},
        {fmt::format("{} in {}", stall.thread, stall.function), line_place(stall.url, stall.line)});
  }
  return table.text(style);
}

}  // namespace stackwire
