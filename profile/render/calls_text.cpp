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

constexpr DiagnosticKind kCallsLeftOut{"calls_left_out", "{} smaller calls are left out.",
                                       Severity::note};
constexpr DiagnosticKind kSourceNotFound{"source_not_found", "The file is not here.",
                                         Severity::note};

class CallsPrinter {
 public:
  CallsPrinter(const CallAnswers& answers, Unit unit, std::int64_t total, const TextStyle& style)
      : answers_(answers), unit_(unit), total_(total), style_(style) {}

  [[nodiscard]] std::string tree(std::size_t top) const {
    const std::span<const CallAnswers::TreeRow> rows = std::span(answers_.tree).subspan(1);
    const std::int64_t least = least_shown(rows, top);
    TextTable table({"total", "", "self", "function"});
    // By depth. A chain of single callees is not indented further, or a deep one would have no
    // room.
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
      if (rows->size() > top) text += fmt::format("{} more are left out.\n", rows->size() - top);
    }
    return text;
  }

  [[nodiscard]] std::string lines(const SourceLookup& source_of) const {
    std::string text = subject_text(answers_.lines->subject);
    for (std::span<const CallAnswers::LineRow> rest = answers_.lines->rows; !rest.empty();) {
      const std::string& url = rest.front().url;
      const std::size_t count = std::ranges::count(rest, url, &CallAnswers::LineRow::url);
      text +=
          file_text(rest.first(count), url.empty() || !source_of ? std::nullopt : source_of(url));
      rest = rest.subspan(count);
    }
    return text;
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

  [[nodiscard]] std::string subject_text(const CallAnswers::Subject& subject) const {
    constexpr std::size_t kMostNamed = 5;
    TextTable table({"self", "", "total", "", "function"});
    const std::int64_t self = subject.cost.self.amount;
    const std::int64_t total = subject.cost.total.amount;
    std::vector<std::string> figures = {amount(self), share_text(self, total_), amount(total),
                                        share_text(total, total_)};
    for (const std::uint32_t function :
         std::span(subject.functions).first(std::min(kMostNamed, subject.functions.size()))) {
      table.add(std::exchange(figures, {}), caption_of(answers_.functions[function]));
    }
    if (subject.functions.size() == 1) return table.text(style_);
    return table.text(style_) + fmt::format(
                                    "These are the sums of {} functions. For one, give its name "
                                    "and place: 'NAME FILE:LINE'.\n",
                                    subject.functions.size());
  }

  /// The lines that have a cost, each with a few around it, and the start of each function.
  [[nodiscard]] std::set<std::uint32_t> lines_to_show(std::span<const CallAnswers::LineRow> rows,
                                                      std::size_t lines_in_file) const {
    constexpr std::int64_t kLinesAround = 3;
    std::set<std::uint32_t> numbers;
    const auto show = [&](std::int64_t first, std::int64_t last) {
      for (auto line = std::max<std::int64_t>(first, 1);
           line <= std::min<std::int64_t>(last, lines_in_file); ++line) {
        numbers.insert(line);
      }
    };
    for (const CallAnswers::LineRow& row : rows) {
      numbers.insert(row.line);
      if (row.line != 0) show(row.line - kLinesAround, row.line + kLinesAround);
    }
    for (const std::uint32_t row : answers_.lines->subject.functions) {
      const Function& function = answers_.functions[row];
      if (function.url == rows.front().url)
        show(function.line + std::int64_t{1}, function.line + std::int64_t{1});
    }
    return numbers;
  }

  [[nodiscard]] std::string file_text(std::span<const CallAnswers::LineRow> rows,
                                      const std::optional<std::string>& source) const {
    std::vector<std::string_view> source_lines;
    for (std::string_view rest = source ? *source : std::string_view(); !rest.empty();)
      source_lines.push_back(take_line(rest));
    const std::string& url = rows.front().url;
    TextTable table({"self", "total", "line", url.empty() ? "(no source file)" : url});
    auto row = rows.begin();
    std::uint32_t previous = 0;
    for (const std::uint32_t line : lines_to_show(rows, source_lines.size())) {
      if (previous != 0 && line > previous + 1 && source) table.add({"", "", "⋮"}, {});
      previous = line;
      const SelfAndTotal cost =
          row != rows.end() && row->line == line ? row++->cost : SelfAndTotal{};
      std::string code = line == 0 ? "(samples whose line is not known)" : "";
      if (line != 0 && line <= source_lines.size()) code = source_lines[line - 1];
      std::ranges::replace(code, '\t', ' ');
      const bool is_hot = 5 * cost.total.amount > answers_.lines->subject.cost.total.amount;
      table.add({amount_or_blank(cost.self.amount), amount_or_blank(cost.total.amount),
                 line == 0 ? "" : std::to_string(line)},
                {.name = std::move(code), .color = is_hot ? Color::bold : Color::plain},
                is_hot ? Color::red : Color::plain);
    }
    const bool is_missing = !source && !url.empty() && rows.back().line != 0;
    return table.text(style_) + (is_missing ? style_.wording(kSourceNotFound()) + '\n' : "");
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
         (answers.lines ? printer.lines(source_of) : "");
}

}  // namespace stackwire
