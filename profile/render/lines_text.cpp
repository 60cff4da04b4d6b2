/// The tables whose rows are lines of source from any file.
#include <algorithm>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/query/names.h"
#include "profile/render/format.h"
#include "profile/render/summary_text.h"

namespace stackwire {
namespace {

/// The source text of a row's line, safe to print. It is empty if the file is unavailable.
std::string code_of(const LineCost& row, const SourceLookup& source_of) {
  // A minified script is one line of megabytes.
  constexpr std::size_t kLongestCode = 1000;
  if (row.line == 0 || !source_of) return "";
  const ShownSource source = source_of(row.function.url);
  if (source.has_changed) return "(the file has changed since the recording)";
  std::string_view rest = source.text ? *source.text : std::string_view();
  for (std::uint32_t line = 1; line < row.line && !rest.empty(); ++line) take_line(rest);
  std::string code(utf8_prefix(without_blanks(take_line(rest)), kLongestCode));
  std::ranges::replace(code, '\t', ' ');
  return printable(code);
}

/// Formats "file:line  code  function" in `room` columns. The function name is shortened or dropped
/// first.
Caption line_caption(const LineCost& row, std::size_t place_columns, std::size_t room,
                     const SourceLookup& source_of) {
  constexpr std::size_t kLeastRoomForAName = 8;
  if (row.line == 0) {
    const Caption caption = caption_of(row.function);
    const std::string place = shortened_name(printable(caption.place), room / 3);
    return {shortened_name(printable(caption.name), room - columns_of(place) - 2), place};
  }
  std::string text = shortened_name(printable(row.name()), place_columns);
  text.append(place_columns - std::min(place_columns, columns_of(text)), ' ');
  if (const std::string code = code_of(row, source_of); !code.empty()) text += "  " + code;
  if (columns_of(text) > room) return {std::string(first_columns(text, room - 1)) + "…"};
  const std::size_t left = room - columns_of(text);
  if (left < kLeastRoomForAName + 2) return {text};
  return {text, shortened_name(printable(shown_name(row.function)), left - 2)};
}

std::string table_of_lines(const Report& report, std::span<const LineCost> rows,
                           std::vector<std::string> headings, const TextStyle& style,
                           const SourceLookup& source_of) {
  constexpr std::size_t kLeastRoom = 24;
  const std::size_t figure_count = headings.size() - 1;
  std::vector<std::vector<std::string>> figures;
  std::vector<std::size_t> widths(figure_count);
  std::size_t place_columns = 0;
  for (const LineCost& row : rows) {
    std::vector<std::string>& texts = figures.emplace_back();
    for (const Cost& cost : {row.self, row.total}) {
      texts.push_back(amount_text(cost.amount, report.metric.unit));
      texts.push_back(share_text(cost.amount, report.total));
    }
    texts.resize(figure_count);
    for (std::size_t i = 0; i < figure_count; ++i)
      widths[i] = std::max({widths[i], texts[i].size(), headings[i].size()});
    if (row.line != 0) place_columns = std::max(place_columns, columns_of(printable(row.name())));
  }
  std::size_t used = 0;
  for (const std::size_t width : widths) used += width + 2;
  const std::size_t room =
      style.whole ? SIZE_MAX : std::max(style.columns, used + kLeastRoom) - used;
  TextTable table(std::move(headings));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    table.add(std::move(figures[i]),
              line_caption(rows[i], std::min(place_columns, room / 2), room, source_of));
  }
  // The captions fit already, and code must not be shortened as if it were a C++ name.
  return table.text({.has_color = style.has_color, .whole = true});
}

}  // namespace

std::string own_lines_table(const Report& report, std::size_t top, const TextStyle& style,
                            const SourceLookup& source_of) {
  const std::span<const LineCost> all = report.summary->own_lines;
  const std::size_t costly =
      std::ranges::count_if(all, [](const LineCost& row) { return row.self.amount > 0; });
  return table_of_lines(report, all.first(std::min(top, costly)),
                        {"cost", "", "own code, with the libraries that it calls"}, style,
                        source_of);
}

std::string line_groups_table(const Report& report, std::size_t top, const TextStyle& style,
                              const SourceLookup& source_of) {
  std::vector<LineCost> rows;
  for (const Report::GroupRow& row :
       std::span(report.groups).first(std::min(top, report.groups.size())))
    rows.push_back({row.function.value_or(Function{}), row.line, row.self, row.total});
  return table_of_lines(report, rows, {"self", "", "total", "", "line"}, style, source_of);
}

}  // namespace stackwire
