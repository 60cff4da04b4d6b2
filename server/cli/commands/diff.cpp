#include <fmt/core.h>
#include <deque>

#include "profile/base/error.h"
#include "profile/query/totals.h"
#include "profile/render/diff_json.h"
#include "profile/render/diff_text.h"
#include "server/app/input_files.h"
#include "server/app/profile_output.h"
#include "server/app/refinement.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/terminal.h"

namespace stackwire::cli {

namespace {

/// The profiles of one side of a comparison, and the part of each that the filters keep.
struct DiffSide {
  DiffSide(const std::vector<std::string>& paths, const DiffOptions& options,
           const app::Refinement& refinement) {
    for (const std::string& path : paths) {
      profiles.push_back(refinement.rewrite(
          app::read_input(path, options.input, terminal_frontend(options.input))));
      try {
        selections.push_back(refinement.select(profiles.back()));
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", path, error.what()));
      }
      const Selection& selection = selections.back();
      show_warnings(selection.notices(), path + ": ");
      if (empty_file.empty() && total_of(selection, selection.metric_id()) <= 0) empty_file = path;
    }
  }

  /// A recording that failed must not pass for a program that got faster.
  void check_none_is_empty() const {
    if (!empty_file.empty()) throw Error(empty_file + ": it has no busy time to compare");
  }

  std::deque<Profile> profiles;
  std::vector<Selection> selections;
  std::string empty_file;
};

std::string diff_text(const Diff& result, const DiffOptions& options) {
  if (options.markdown) return diff_markdown(result, options.table.top.value_or(SIZE_MAX));
  const std::size_t rows = result_rows(options.table);
  return options.table.json ? diff_json(result, rows)
                            : diff_table(result, rows, result_style(options.table));
}

}  // namespace

int diff(const DiffOptions& options) {
  const app::Refinement refinement(options.input);
  const DiffSide before(options.before, options, refinement);
  const DiffSide after(options.after, options, refinement);
  const auto check_none_is_empty = [&] {
    after.check_none_is_empty();
    before.check_none_is_empty();
  };
  if (options.are_runs) check_none_is_empty();
  Diff result = options.are_runs ? compare_runs(before.selections, after.selections,
                                                options.fail_above.value_or(kUsualLimit))
                                 : make_diff(before.selections.front(), after.selections.front());
  show_warnings(result.diagnostics);
  result.diagnostics = worded(std::move(result.diagnostics), with_advice);
  app::warn_of_other_metrics(after.selections.front(), log);
  print_result(diff_text(result, options));
  if (!options.fail_above) return 0;

  check_none_is_empty();
  const std::optional<Regression> regression = find_regression(result, *options.fail_above);
  if (regression) log(LogLevel::error, regression_text(result, *regression));
  return regression ? 1 : 0;
}

}  // namespace stackwire::cli
