#include "profile/render/diff_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "profile/base/text.h"
#include "profile/query/names.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

/// Whether the change would be printed as zero.
bool rounds_to_zero(const Diff::Change& change, Unit unit) {
  return amount_text(std::abs(change.growth()), unit) == amount_text(0, unit);
}

std::string growth_text(const Diff::Change& change, Unit unit) {
  if (rounds_to_zero(change, unit)) return amount_text(0, unit);
  return (change.growth() > 0 ? "+" : "") + amount_text(change.growth(), unit);
}

std::string relative_text(const Diff::Change& change) {
  if (change.growth() == 0) return "";
  if (change.before == 0) return "new";
  if (change.after == 0) return "gone";
  return fmt::format(
      "{:+.1f}%", 100 * static_cast<double>(change.growth()) / static_cast<double>(change.before));
}

/// A table of functions, and which of its rows are worth showing.
struct FunctionTable {
  const Diff& diff;
  /// Whether its recordings are other runs than those that were judged.
  bool is_of_other_runs = false;
  /// Whether it includes functions whose self cost is unchanged, but whose callees changed.
  bool with_callers = false;
  bool with_noise = true;
};

/// What follows the metric's name above its functions.
std::string totals_text(const FunctionTable& table) {
  const Diff& diff = table.diff;
  const std::string text =
      fmt::format(": {} before, {} after", amount_text(diff.total.before, diff.metric.unit),
                  amount_text(diff.total.after, diff.metric.unit));
  if (diff.runs_before > 1 || diff.runs_after > 1)
    return text +
           fmt::format(" (means of {} and {} recordings)", diff.runs_before, diff.runs_after);
  if (table.is_of_other_runs) return text + " (one recording of each)";
  return diff.total.growth() == 0 ? text : text + fmt::format(" ({})", relative_text(diff.total));
}

/// The built-in title of a measure, or an empty string if its name comes from a profile.
std::string_view known_title(const Measure& measure) {
  if (measure.kind == MeasureKind::peak) return "peak memory";
  if (measure.name == kCpuMetric) return "CPU time";
  if (measure.name == kWallMetric) return "wall time";
  return measure.name == "busy" ? "busy time" : "";
}

std::string measure_title(const Measure& measure) {
  return printable(known_title(measure).empty() ? measure.name : known_title(measure));
}

std::string measure_verdict(const Measure& measure) {
  const Verdict verdict = measure.judgement.verdict;
  if (measure.unit != Unit::nanoseconds && verdict == Verdict::slower) return "larger";
  if (measure.unit != Unit::nanoseconds && verdict == Verdict::faster) return "smaller";
  return std::string(to_string(verdict));
}

std::string change_text(double share) {
  constexpr double kRoundsToZero = 0.0005;
  return std::abs(share) < kRoundsToZero ? "0.0%" : fmt::format("{:+.1f}%", 100 * share);
}

/// The value before, the value after, the change, its interval and the verdict.
std::vector<std::string> measure_figures(const Measure& measure) {
  const Judgement& judgement = measure.judgement;
  const auto& interval = judgement.interval;
  return {amount_text(std::llround(judgement.before), measure.unit),
          amount_text(std::llround(judgement.after), measure.unit), change_text(judgement.change),
          interval ? change_text(interval->first) + " to " + change_text(interval->second) : "",
          measure_verdict(measure)};
}

bool has_intervals(const Assessment& assessment) {
  return !assessment.measures.empty() && assessment.measures.front().judgement.interval;
}

std::string interval_heading(const Assessment& assessment) {
  return has_intervals(assessment) ? fmt::format("{:g}% interval", 100 * kConfidence) : "";
}

/// What follows the verdict's own word: the measures that gave it, and how it was reached.
std::string verdict_details(const Assessment& assessment, const auto& title_of) {
  const Verdict verdict = assessment.verdict();
  std::vector<std::string> parts;
  for (const Measure& measure : assessment.measures) {
    if (measure.judgement.verdict == verdict)
      parts.push_back(title_of(measure) + ' ' + change_text(measure.judgement.change));
  }
  std::string text = fmt::format("{}", fmt::join(parts, ", "));
  if (assessment.test == TestKind::none)
    return text +
           fmt::format(" (one run of each, against a limit of {:g}%)", 100 * assessment.limit);
  const bool is_paired = assessment.test == TestKind::sign;
  text += is_paired
              ? fmt::format(" ({} pair{} of runs)", assessment.runs_after,
                            assessment.runs_after == 1 ? "" : "s")
              : fmt::format(" ({} and {} runs)", assessment.runs_before, assessment.runs_after);
  if (verdict != Verdict::unsure) return text;
  text += has_intervals(assessment) ? ".\nThe runs vary too much." : ".\nThere are too few runs.";
  if (assessment.runs_needed() == 0) return text + " More runs would narrow the interval.";
  return text + fmt::format(is_paired ? fmt::runtime(" A verdict needs at least {} pairs.")
                                      : fmt::runtime(" A verdict needs about {} runs of each."),
                            assessment.runs_needed());
}

Color color_of_verdict(Verdict verdict) {
  constexpr std::array kColors = {Color::red, Color::green, Color::plain, Color::plain};
  return kColors.at(index_of(verdict));
}

/// The tables of functions, in the order in which they explain the verdict.
std::vector<FunctionTable> function_tables(const Comparison& comparison, bool is_comment) {
  const TestKind test = comparison.assessment.test;
  const Measure* total = comparison.assessment.find(MeasureKind::total);
  const Verdict verdict = total != nullptr ? total->judgement.verdict : Verdict::unsure;
  const bool is_paired = test == TestKind::sign;
  const bool is_brief = is_comment || is_paired;
  const bool has_changed = verdict == Verdict::slower || verdict == Verdict::faster;
  std::vector<FunctionTable> tables;
  const auto add_selected_metric = [&] {
    if (comparison.diff)
      tables.push_back({*comparison.diff, is_paired, !is_brief, !is_brief || has_changed});
  };
  if (has_changed) add_selected_metric();
  for (const Diff& cause : comparison.causes) tables.push_back({cause, is_paired});
  if (!has_changed) add_selected_metric();
  return tables;
}

bool mostly_moved(const Diff::Row& row) { return std::abs(row.moved) > std::abs(row.own_growth()); }

std::string remark_on(const Diff::Row& row) {
  if (row.self.growth() == 0) return "";
  return row.within_noise ? "~" : mostly_moved(row) ? "moved" : "";
}

/// The first `top` of the rows that changed, and a line about the marks and the rest.
std::pair<std::vector<const Diff::Row*>, std::string> rows_to_show(const FunctionTable& table,
                                                                   std::size_t top) {
  const Diff& diff = table.diff;
  const Unit unit = diff.metric.unit;
  std::vector<const Diff::Row*> rows;
  for (const Diff::Row& row : diff.functions) {
    const bool has_changed =
        !rounds_to_zero(row.self, unit) || (table.with_callers && !rounds_to_zero(row.total, unit));
    if (has_changed && (table.with_noise || !row.within_noise)) rows.push_back(&row);
  }
  if (rows.empty())
    return {rows, table.with_noise ? "No function changed.\n"
                                   : "No function changed by more than the noise.\n"};
  std::string notes =
      top < rows.size() ? fmt::format("{} more functions are not shown.\n", rows.size() - top) : "";
  rows.resize(std::min(top, rows.size()));
  const auto has = [&](std::string_view remark) {
    return std::ranges::any_of(rows,
                               [&](const Diff::Row* row) { return remark_on(*row) == remark; });
  };
  if (has("~"))
    notes += diff.runs_before > 1 && diff.runs_after > 1
                 ? "~: the change is within the variation between runs.\n"
                 : "~: the change is within sampling error.\n";
  if (has("moved"))
    notes += "moved: the cost only moved to or from an inlined, split or renamed function.\n";
  return {rows, notes};
}

/// Wraps text in a code span, which GitHub shows literally. A table cell still ends at an unescaped
/// `|`, and the span at a backtick, so those are replaced.
std::string code_span(std::string_view text, std::size_t columns = 70) {
  std::string span = "`";
  for (const char byte : shortened_name(printable(text), columns)) {
    span += byte == '|' ? "\\|" : std::string(1, byte == '`' ? '\'' : byte);
  }
  return text.empty() ? "" : span + '`';
}

std::string functions_text(const FunctionTable& functions, std::size_t top,
                           const TextStyle& style) {
  const Diff& diff = functions.diff;
  const Unit unit = diff.metric.unit;
  const auto [rows, notes] = rows_to_show(functions, top);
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
  return total_word(diff.metric) + totals_text(functions) + '\n' + table.text(style) + notes;
}

std::string functions_markdown(const FunctionTable& functions, std::size_t top) {
  const Diff& diff = functions.diff;
  const Unit unit = diff.metric.unit;
  // The metric's name is text from a profile.
  std::string text =
      (diff.metric.name == kCpuMetric ? total_word(diff.metric) : code_span(diff.metric.name)) +
      totals_text(functions) + '\n';
  const auto [rows, notes] = rows_to_show(functions, top);
  if (!rows.empty())
    text +=
        "\n| Function | Place | Self before | Self after | Change | |\n|---|---|--:|--:|--:|---|\n";
  for (const Diff::Row* row : rows) {
    text += fmt::format("| {} | {} | {} | {} | {} | {} {} |\n",
                        code_span(shown_name(row->function)), code_span(place_text(row->function)),
                        amount_text(row->self.before, unit), amount_text(row->self.after, unit),
                        growth_text(row->self, unit), relative_text(row->self), remark_on(*row));
  }
  return notes.empty() ? text : text + '\n' + notes;
}

}  // namespace

std::string regression_text(const Assessment& assessment) {
  std::vector<std::string> parts;
  for (const Measure* measure : assessment.regressions()) {
    parts.push_back(fmt::format("{} grew by {:.1f}%", measure_title(*measure),
                                100 * measure->judgement.change));
  }
  return fmt::format("{}, and the limit is {:g}%", fmt::join(parts, ", "), 100 * assessment.limit);
}

std::string diff_table(const Comparison& comparison, std::size_t top, const TextStyle& style) {
  const Assessment& assessment = comparison.assessment;
  std::vector<std::string> parts;
  if (!assessment.measures.empty()) {
    TextTable table(
        {"before", "after", "change", interval_heading(assessment), "verdict", "measure"});
    for (const Measure& measure : assessment.measures) {
      table.add(measure_figures(measure), {measure_title(measure)},
                color_of_verdict(measure.judgement.verdict));
    }
    const Verdict verdict = assessment.verdict();
    parts.push_back(fmt::format(
        "{}: {}\n{}", colored(std::string(to_string(verdict)), color_of_verdict(verdict), style),
        verdict_details(assessment, measure_title), table.text(style)));
  }
  for (const FunctionTable& table : function_tables(comparison, false))
    parts.push_back(functions_text(table, top, style));
  return fmt::format("{}", fmt::join(parts, "\n"));
}

std::string diff_markdown(const Comparison& comparison, std::size_t top) {
  const Assessment& assessment = comparison.assessment;
  const auto title_of = [](const Measure& measure) {
    return known_title(measure).empty() ? code_span(measure.name) : measure_title(measure);
  };
  std::vector<std::string> parts;
  if (!assessment.measures.empty()) {
    std::string& text = parts.emplace_back(
        fmt::format("**{}**: {}\n\n| Measure | Before | After | Change | {} | Verdict |\n"
                    "|---|--:|--:|--:|--:|---|\n",
                    to_string(assessment.verdict()), verdict_details(assessment, title_of),
                    interval_heading(assessment)));
    for (const Measure& measure : assessment.measures)
      text += fmt::format("| {} | {} |\n", title_of(measure),
                          fmt::join(measure_figures(measure), " | "));
  }
  for (const FunctionTable& table : function_tables(comparison, true))
    parts.push_back(functions_markdown(table, top));
  if (comparison.diff) {
    for (const std::string& warning : warning_texts(comparison.diff->diagnostics))
      parts.push_back(fmt::format("Warning: {}\n", code_span(warning, SIZE_MAX)));
  }
  return fmt::format("{}", fmt::join(parts, "\n"));
}

}  // namespace stackwire
