#include "profile/render/report_json.h"
#include "profile/render/report_text.h"
#include "server/app/input_files.h"
#include "server/app/refinement.h"
#include "server/app/source_text.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/terminal.h"
#include "server/files/local_sources.h"

namespace stackwire::cli {

int report(const ReportOptions& options) {
  const app::Frontend frontend = terminal_frontend(options.input);
  const app::Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(app::read_inputs(options.input, frontend));
  const auto report_on = [&](const Selection& part) {
    Report made = make_grouped_report(part, options.group_by, options.questions);
    if (options.sort == "total") sort_by_total(made);
    return made;
  };
  const Selection selection = refinement.select(profile);
  Report result = report_on(selection);
  show_warnings(notices_of(result.diagnostics, result.losses));
  result.diagnostics = worded(std::move(result.diagnostics), with_advice);
  const std::size_t rows = result_rows(options.table);
  const FindSource find = app::source_finder(std::make_shared<SourceFiles>(options.source_roots),
                                             options.input.files, frontend);
  const auto source_of = [&](const std::string& url) {
    // A source that the trace carries is the version that was sampled, so it comes first.
    std::optional<std::string> text = find(url, "").text;
    if (!text) text = find_source(url, options.source_roots);
    return text ? text : find(url, build_ids_of_sources(profile)[url]).text;
  };
  print_result(options.table.json
                   ? report_json(result, rows)
                   : report_table(result, rows, result_style(options.table), source_of));
  const bool is_about_one_function =
      !options.questions.callers_of.empty() || !options.questions.lines_of.empty();
  if (options.table.json || is_about_one_function || options.questions.stalls) return 0;
  // CPU time and wall time cannot be added up, so each gets its own tables.
  for (const Selection& other : selection.threads_in_other_metrics())
    print_result('\n' +
                 report_table(report_on(other), rows, result_style(options.table), source_of));
  return 0;
}

}  // namespace stackwire::cli
