#include "server/cli/commands/gate.h"

#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/render/diff_json.h"
#include "profile/render/diff_text.h"

namespace stackwire::cli {

void check_not_empty(const Selection& run, std::string_view name) {
  if (total_of(run, run.metric_id()) > 0) return;
  throw Error(fmt::format("{} has no {} to compare", name,
                          run.metric().is_on_timeline() ? "busy time" : run.metric().name));
}

void print_comparison(Comparison comparison, const GateOptions& options) {
  constexpr std::size_t kBriefRows = 10;
  if (comparison.diff) {
    Diagnostics& diagnostics = comparison.diff->diagnostics;
    show_warnings(diagnostics);
    diagnostics = worded(std::move(diagnostics), with_advice);
  }
  const TableOptions& table = options.table;
  const bool is_brief = !table.json && !table.full &&
                        (options.markdown || comparison.assessment.test == TestKind::sign);
  const std::size_t rows = is_brief ? table.top.value_or(kBriefRows) : result_rows(table);
  print_result(options.markdown ? diff_markdown(comparison, rows)
               : table.json     ? diff_json(comparison, rows)
                                : diff_table(comparison, rows, result_style(table)));
}

int gate_status(const Assessment& assessment, const GateOptions& options) {
  if (!options.fail_above || assessment.regressions().empty()) return 0;
  log(LogLevel::error, regression_text(assessment));
  return 1;
}

}  // namespace stackwire::cli
