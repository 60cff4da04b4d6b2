#include "profile/render/calls_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kCallsLeftOut{"calls_left_out", "{} smaller calls are not shown.",
                                       Severity::note};
constexpr DiagnosticKind kSourceNotFound{"source_not_found", "The source file was not found.",
                                         Severity::note};

constexpr DiagnosticKind kSourceEdited{"source_edited",
                                       "The file has changed since the recording, so its text is "
                                       "not shown: the line numbers no longer match."};
constexpr DiagnosticKind kLinesLeftOut{"lines_left_out", "{} other lines are not shown.",
                                       Severity::note};

class CallsPrinter {
 public:
  CallsPrinter(const CallAnswers& answers, Unit unit, std::int64_t total, const TextStyle& style)
      : answers_(answers), unit_(unit), total_(total), style_(style) {}

  [[nodiscard]] std::string tree(std::size_t top) const {
    const std::span<const CallAnswers::TreeRow> rows = std::span(answers_.tree).subspan(1);
    const std::int64_t least = least_shown(rows, top);
    TextTable table({"total", "", "self", "function"});
    // The indent and the total at each depth. A chain of single callees is not indented further, or
    // a deep stack would run out of room.
    std::vector<std::size_t> indents = {0};
    std::vector<std::int64_t> totals = {0};
    std::size_t shown = 0;
    // A long chain of calls has one total, and must not take the rows of larger calls after it.
    const std::size_t larger =
        std::ranges::count_if(rows, [&](const auto& row) { return std::abs(row.total) > least; });
    std::size_t room_for_ties = top - std::min(top, larger);
    for (const auto& [function, depth, self, total] : rows) {
      if (std::abs(total) < least || depth > indents.size() || shown == top) continue;
      if (std::abs(total) == least && room_for_ties == 0) {
        indents.resize(depth);
        continue;
      }
      if (std::abs(total) == least) --room_for_ties;
      indents.resize(depth);
      totals.resize(depth);
      constexpr std::size_t kChainsAreFlatFrom = 12;
      const bool is_chain = total == totals.back() && indents.back() >= kChainsAreFlatFrom;
      Caption caption = caption_of(answers_.functions[function]);
      caption.indent = depth == 1 ? 0 : indents.back() + (is_chain ? 0 : 1);
      if (is_chain) caption.name.insert(0, "› ");
      indents.push_back(caption.indent);
      totals.push_back(total);
      table.add({amount(total), share_text(total, total_), amount_or_blank(self)},
                std::move(caption));
      ++shown;
    }
    if (shown == rows.size()) return table.text(style_);
    return table.text(style_) + style_.wording(kCallsLeftOut(rows.size() - shown)) + '\n';
  }

  [[nodiscard]] std::string neighbours(std::size_t top) const {
    const auto& [subject, callers, callees] = *answers_.neighbours;
    std::string text = subject_text(subject);
    for (const auto& [rows, heading] :
         {std::pair(&callers, "called by"), std::pair(&callees, "calls")}) {
      TextTable table({"total", "of its total", heading});
      for (const auto& [function, total] : std::span(*rows).first(std::min(top, rows->size()))) {
        table.add({amount(total), share_text(total, subject.cost.total.amount)},
                  caption_of(answers_.functions[function]));
      }
      text += table.text(style_);
      if (rows->size() > top) text += fmt::format("{} more are not shown.\n", rows->size() - top);
    }
    return text;
  }

  [[nodiscard]] std::string lines(std::size_t top, const SourceLookup& source_of) const {
    const std::vector<CallAnswers::LineRow>& rows = answers_.lines->rows;
    const std::vector<const CallAnswers::LineRow*> chosen = lines_that_matter(top);
    constexpr std::size_t kFewLines = 4;
    const std::int64_t around = style_.whole || chosen.size() <= kFewLines ? 3 : 1;
    std::string text = subject_text(answers_.lines->subject, answers_.lines->is_of_file);
    std::set<std::string_view> files_done;
    std::size_t left_out = rows.size();
    for (const CallAnswers::LineRow* first : chosen) {
      const std::string& url = first->url;
      if (!files_done.insert(url).second) continue;
      const ShownSource source = url.empty() || !source_of ? ShownSource{} : source_of(url);
      std::vector<std::string_view> code;
      for (std::string_view rest = source.text ? *source.text : std::string_view(); !rest.empty();)
        code.push_back(take_line(rest));
      const std::set<std::uint32_t> numbers = lines_to_show(chosen, url, around, code.size());
      const auto of_file = std::ranges::equal_range(rows, url, {}, &CallAnswers::LineRow::url);
      left_out -= std::ranges::count_if(
          of_file, [&](const CallAnswers::LineRow& row) { return numbers.contains(row.line); });
      text += file_text({of_file.begin(), of_file.end()}, numbers, code);
      if (source.has_changed) {
        text += style_.wording(kSourceEdited()) + '\n';
      } else if (!source.text && !url.empty() && of_file.back().line != 0) {
        text += style_.wording(kSourceNotFound()) + '\n';
      }
    }
    return left_out == 0 ? text : text + style_.wording(kLinesLeftOut(left_out)) + '\n';
  }

 private:
  [[nodiscard]] std::string amount(std::int64_t value) const { return amount_text(value, unit_); }
  [[nodiscard]] std::string amount_or_blank(std::int64_t value) const {
    return value == 0 ? "" : amount(value);
  }

  /// The total below which a call is left out: half a percent, or what leaves `top` rows.
  [[nodiscard]] std::int64_t least_shown(std::span<const CallAnswers::TreeRow> rows,
                                         std::size_t top) const {
    constexpr int kPartsOfTheWhole = 200;
    if (top == SIZE_MAX) return style_.whole ? 0 : total_ / kPartsOfTheWhole;
    if (top >= rows.size() || top == 0) return 0;
    std::vector<std::int64_t> totals;
    for (const CallAnswers::TreeRow& row : rows) totals.push_back(std::abs(row.total));
    std::ranges::nth_element(totals, totals.begin() + top - 1, std::greater());
    return totals[top - 1];
  }

  [[nodiscard]] std::string subject_text(const CallAnswers::Subject& subject,
                                         bool is_file = false) const {
    constexpr std::size_t kMostNamed = 3;
    TextTable table({"self", "", "total", "", is_file ? "file" : "function"});
    const std::int64_t self = subject.cost.self.amount;
    const std::int64_t total = subject.cost.total.amount;
    std::vector<std::string> figures = {amount(self), share_text(self, total_), amount(total),
                                        share_text(total, total_)};
    if (is_file) {
      table.add(std::move(figures),
                {std::string(file_name(answers_.functions[subject.functions.front()].url))});
      return table.text(style_);
    }
    for (const std::uint32_t function :
         std::span(subject.functions).first(std::min(kMostNamed, subject.functions.size()))) {
      table.add(std::exchange(figures, {}), caption_of(answers_.functions[function]));
    }
    if (subject.functions.size() == 1) return table.text(style_);
    return table.text(style_) +
           fmt::format(
               "These totals include {} functions. To choose one, give its name "
               "and location: 'NAME FILE:LINE'.\n",
               subject.functions.size());
  }

  /// Chooses the lines to show: the program's own first, then by cost. Unless `style.whole` is set,
  /// it drops library lines if there are own lines, and cheap lines if there are many.
  [[nodiscard]] std::vector<const CallAnswers::LineRow*> lines_that_matter(std::size_t top) const {
    constexpr std::size_t kUsualLines = 10;
    std::vector<const CallAnswers::LineRow*> rows;
    for (const CallAnswers::LineRow& row : answers_.lines->rows) rows.push_back(&row);
    std::ranges::stable_sort(rows, std::greater(), [](const CallAnswers::LineRow* row) {
      return std::pair(row->is_own, row->cost.total.amount);
    });
    if (top == SIZE_MAX && !style_.whole && !rows.empty()) {
      const CallAnswers::LineRow& first = *rows.front();
      const std::int64_t least = rows.size() > kUsualLines ? first.cost.total.amount / 100 : 0;
      std::erase_if(rows, [&](const CallAnswers::LineRow* row) {
        return row->is_own != first.is_own || row->cost.total.amount < least;
      });
      // Self cost counts extra, so that a chain of callers does not crowd out the line that does
      // the work.
      std::ranges::stable_sort(rows, std::greater(), [](const CallAnswers::LineRow* row) {
        return row->cost.total.amount + row->cost.self.amount;
      });
      top = kUsualLines;
    }
    rows.resize(std::min(top, rows.size()));
    return rows;
  }

  /// The chosen lines of a file, each with some around it, and the start of the function.
  [[nodiscard]] std::set<std::uint32_t> lines_to_show(
      std::span<const CallAnswers::LineRow* const> chosen, const std::string& url,
      std::int64_t around, std::size_t lines_in_file) const {
    std::set<std::uint32_t> numbers;
    const auto show = [&](std::int64_t first, std::int64_t last) {
      for (auto line = std::max<std::int64_t>(first, 1);
           line <= std::min<std::int64_t>(last, lines_in_file); ++line) {
        numbers.insert(line);
      }
    };
    for (const CallAnswers::LineRow* row : chosen) {
      if (row->url != url) continue;
      numbers.insert(row->line);
      if (row->line != 0) show(row->line - around, row->line + around);
    }
    if (answers_.lines->is_of_file) return numbers;
    for (const std::uint32_t row : answers_.lines->subject.functions) {
      const Function& function = answers_.functions[row];
      if (function.url == url)
        show(function.line + std::int64_t{1}, function.line + std::int64_t{1});
    }
    return numbers;
  }

  [[nodiscard]] std::string file_text(std::span<const CallAnswers::LineRow> rows,
                                      const std::set<std::uint32_t>& numbers,
                                      std::span<const std::string_view> source_lines) const {
    const std::string& url = rows.front().url;
    TextTable table({"self", "total", "line", url.empty() ? "(no source file)" : url});
    auto row = rows.begin();
    std::uint32_t previous = 0;
    for (const std::uint32_t line : numbers) {
      if (previous != 0 && line > previous + 1 && !source_lines.empty())
        table.add({"", "", "⋮"}, {});
      previous = line;
      while (row != rows.end() && row->line < line) ++row;
      const SelfAndTotal cost = row != rows.end() && row->line == line ? row->cost : SelfAndTotal{};
      std::string code = line == 0 ? "(samples whose line is not known)" : "";
      if (line != 0 && line <= source_lines.size()) code = source_lines[line - 1];
      std::ranges::replace(code, '\t', ' ');
      const bool is_hot = 5 * cost.total.amount > answers_.lines->subject.cost.total.amount;
      table.add(
          {amount_or_blank(cost.self.amount), amount_or_blank(cost.total.amount),
           line == 0 ? "" : std::to_string(line)},
          {.name = std::move(code), .color = is_hot ? Color::bold : Color::plain, .is_code = true},
          is_hot ? Color::red : Color::plain);
    }
    return table.text(style_);
  }

  const CallAnswers& answers_;
  Unit unit_;
  std::int64_t total_;
  const TextStyle& style_;
};

}  // namespace

std::string calls_text(const CallAnswers& answers, Unit unit, std::int64_t total, std::size_t top,
                       const TextStyle& style, const SourceLookup& source_of) {
  const CallsPrinter printer(answers, unit, total, style);
  return (answers.tree.empty() ? "" : printer.tree(top)) +
         (answers.neighbours ? printer.neighbours(top) : "") +
         (answers.lines ? printer.lines(top, source_of) : "");
}

}  // namespace stackwire
