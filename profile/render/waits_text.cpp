#include "profile/render/waits_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/model/waits.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

std::string cause_text(const WaitRow& row) {
  // The kernel's names for a pipe and a socket begin with those words already.
  std::string title = row.object.starts_with(row.cause + ':')
                          ? row.object
                          : row.cause + (row.object.empty() ? "" : ' ' + row.object);
  if (row.ender.empty()) return title;
  title += (row.cause == to_string(WaitCause::lock) ? ", held by " : ", waiting for ") + row.ender;
  return row.ender_function.empty() ? title : title + " in " + row.ender_function;
}

}  // namespace

std::string wait_title(const WaitRow& row) {
  return row.cause == to_string(WaitCause::other) && row.object.empty()
             ? std::string(to_string(WaitKind::blocked))
             : cause_text(row);
}

std::string waits_table(std::span<const WaitRow> rows, std::size_t top, const TextStyle& style) {
  TextTable table({"waited", "times", "thread, place and cause"});
  for (const WaitRow& row : rows.first(std::min(top, rows.size()))) {
    const bool has_place = row.function != kPreemptedFunction.name;
    table.add({milliseconds_text(row.time), std::to_string(row.count)},
              {fmt::format("{}{}: {}", row.thread, has_place ? " in " + row.function : "",
                           cause_text(row))});
  }
  return table.text(style);
}

std::string notable_waits_table(std::span<const WaitRow> rows, Duration span, std::size_t top,
                                const TextStyle& style) {
  std::vector<WaitRow> notable;
  for (const WaitRow& row : rows) {
    if (notable.size() < top && !row.is_idleness && row.time >= span / 100) notable.push_back(row);
  }
  return waits_table(notable, top, style);
}

}  // namespace stackwire
