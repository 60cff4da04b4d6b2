#include "profile/render/diff_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "profile/base/text.h"
#include "profile/query/names.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

std::string growth_text(const Diff::Change& change, Unit unit) {
  return (change.growth() > 0 ? "+" : "") + amount_text(change.growth(), unit);
}

std::string relative_text(const Diff::Change& change) {
  if (change.growth() == 0) return "";
  if (change.before == 0) return "new";
  if (change.after == 0) return "gone";
  return fmt::format(
      "{:+.1f}%", 100 * static_cast<double>(change.growth()) / static_cast<double>(change.before));
}

std::string totals_sentence(const Diff& diff) {
  std::string text = fmt::format("{}: {} before, {} after", total_word(diff.metric),
                                 amount_text(diff.total.before, diff.metric.unit),
                                 amount_text(diff.total.after, diff.metric.unit));
  if (diff.judgement)
    return text + fmt::format(" (means of {} and {} runs)", diff.runs_before, diff.runs_after);
  return diff.total.growth() == 0 ? text : text + fmt::format(" ({})", relative_text(diff.total));
}

/// What follows the verdict's own word.
std::string verdict_details(const Judgement& judgement) {
  std::string text = fmt::format("{:+.1f}%", 100 * judgement.change);
  if (judgement.interval) {
    text += fmt::format(" ({:+.1f}% to {:+.1f}% at {:g}% confidence, Welch's t-test)",
                        100 * judgement.interval->first, 100 * judgement.interval->second,
                        100 * kConfidence);
  }
  if (judgement.verdict != Verdict::unsure) return text;
  return text +
         fmt::format(".\n{}. About {} runs a side would do.",
                     judgement.interval ? "The runs vary too much" : "There are too few runs",
                     judgement.runs_needed);
}

bool mostly_moved(const Diff::Row& row) { return std::abs(row.moved) > std::abs(row.own_growth()); }

std::string remark_on(const Diff::Row& row) {
  if (row.self.growth() == 0) return "";
  return row.within_noise ? "~" : mostly_moved(row) ? "moved" : "";
}

/// The first `top` of the rows that changed, and a line about the marks and the rest.
std::pair<std::vector<const Diff::Row*>, std::string> rows_to_show(const Diff& diff,
                                                                   std::size_t top) {
  std::vector<const Diff::Row*> rows;
  for (const Diff::Row& row : diff.functions) {
    if (row.self.growth() != 0 || row.total.growth() != 0) rows.push_back(&row);
  }
  if (rows.empty()) return {rows, "No function changed.\n"};
  std::string notes =
      top < rows.size() ? fmt::format("{} more functions are left out.\n", rows.size() - top) : "";
  rows.resize(std::min(top, rows.size()));
  const auto has = [&](std::string_view remark) {
    return std::ranges::any_of(rows,
                               [&](const Diff::Row* row) { return remark_on(*row) == remark; });
  };
  if (has("~"))
    notes +=
        diff.judgement ? "~ is within the spread of the runs.\n" : "~ is within sampling error.\n";
  if (has("moved")) notes += "moved only went to or from an inlined, split or renamed function.\n";
  return {rows, notes};
}

/// GitHub shows all in a code span as text. A table cell still ends at a bar that is not escaped,
/// and the span at a backtick.
std::string code_span(std::string_view text, std::size_t columns = 70) {
  std::string span = "`";
  for (const char byte : shortened_name(printable(text), columns)) {
    span += byte == '|' ? "\\|" : std::string(1, byte == '`' ? '\'' : byte);
  }
  return text.empty() ? "" : span + '`';
}

}  // namespace

std::string regression_text(const Diff& diff, const Regression& regression) {
  const std::string noun = diff.metric.is_time() ? "time" : "amount";
  const std::string whole = fmt::format("the {} {}", total_word(diff.metric), noun);
  const auto [row, limit] = regression;
  if (diff.judgement) {
    return fmt::format("{} grew by {:.1f}%, and the limit is {:g}%. The most grew in {}", whole,
                       100 * diff.judgement->change, 100 * limit,
                       function_text(diff.functions.front().function));
  }
  const Diff::Change& change = row == nullptr ? diff.total : row->self;
  return fmt::format(
      "{} grew by {}, which is {:.1f}% of {} before, and the limit is {:g}%",
      row == nullptr ? whole : fmt::format("the self {} of {}", noun, function_text(row->function)),
      amount_text(change.growth(), diff.metric.unit), 100 * diff.share(change), whole, 100 * limit);
}

std::string diff_table(const Diff& diff, std::size_t top, const TextStyle& style) {
  const Unit unit = diff.metric.unit;
  std::string text = totals_sentence(diff) + '\n';
  if (const auto& judgement = diff.judgement) {
    constexpr std::array kColors = {Color::red, Color::green, Color::bold, Color::bold};
    text += fmt::format("{}: {}\n",
                        colored(std::string(to_string(judgement->verdict)),
                                kColors.at(index_of(judgement->verdict)), style),
                        verdict_details(*judgement));
  }
  const auto [rows, notes] = rows_to_show(diff, top);
  TextTable table({"self change", "", "", "self after", "total change", "total after", "function"});
  for (const Diff::Row* row : rows) {
    const std::string remark = remark_on(*row);
    const Color color = !remark.empty() || row->self.growth() == 0 ? Color::plain
                        : row->self.growth() > 0                   ? Color::red
                                                                   : Color::green;
    table.add({growth_text(row->self, unit), relative_text(row->self), remark,
               amount_text(row->self.after, unit), growth_text(row->total, unit),
               amount_text(row->total.after, unit)},
              caption_of(row->function), color);
  }
  return text + table.text(style) + notes;
}

std::string diff_markdown(const Diff& diff, std::size_t top) {
  const Unit unit = diff.metric.unit;
  std::string text;
  if (diff.judgement) {
    text = fmt::format("**{}**: {}\n\n", to_string(diff.judgement->verdict),
                       verdict_details(*diff.judgement));
  }
  // The sentence has the metric's name, which is text from a profile.
  const std::string word = total_word(diff.metric);
  text += (diff.metric.name == kCpuMetric ? word : code_span(diff.metric.name)) +
          totals_sentence(diff).substr(word.size()) + "\n\n";
  const auto [rows, notes] = rows_to_show(diff, top);
  if (!rows.empty())
    text +=
        "| Function | Place | Self before | Self after | Change | |\n|---|---|--:|--:|--:|---|\n";
  for (const Diff::Row* row : rows) {
    text += fmt::format("| {} | {} | {} | {} | {} | {} {} |\n",
                        code_span(shown_name(row->function)), code_span(place_text(row->function)),
                        amount_text(row->self.before, unit), amount_text(row->self.after, unit),
                        growth_text(row->self, unit), relative_text(row->self), remark_on(*row));
  }
  if (!notes.empty()) text += '\n' + notes;
  for (const std::string& warning : warning_texts(diff.diagnostics))
    text += fmt::format("\nWarning: {}\n", code_span(warning, SIZE_MAX));
  return text;
}

}  // namespace stackwire
