#include <unistd.h>

#include "profile/model/source_fingerprint.h"
#include "profile/render/report_json.h"
#include "profile/render/report_text.h"
#include "profile/render/summary_text.h"
#include "server/app/input_files.h"
#include "server/app/refinement.h"
#include "server/app/source_text.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/shown_sources.h"
#include "server/cli/terminal/terminal.h"
#include "server/files/local_sources.h"

namespace stackwire::cli {
namespace {

SourceLookup sources_of_report(const Profile& profile, const ReportOptions& options,
                               const app::Frontend& frontend) {
  const FindSource find = app::source_finder(std::make_shared<SourceFiles>(options.source_roots),
                                             options.input.files, frontend);
  return shown_sources(profile, [&profile, &options, find](const std::string& url) {
    std::optional<std::string> local = find_source(url, options.source_roots);
    if (local && profile.source_fingerprints.contains(url) &&
        !source_has_changed(profile, url, *local))
      return local;
    // A source that the trace carries is the version that was sampled.
    if (std::optional<std::string> text = find(url, "").text) return text;
    // Only --lines justifies waiting for a download.
    if (local || options.questions.lines_of.empty()) return local;
    return find(url, build_ids_of_sources(profile)[url]).text;
  });
}

}  // namespace

int report(const ReportOptions& options) {
  const app::Frontend frontend = terminal_frontend(options.input);
  const app::Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(app::read_inputs(options.input, frontend));
  const TableOptions& table = options.table;
  CallQuestions questions = options.questions;
  questions.own_paths = options.input.filter.own_paths;
  const bool is_plain = !questions.any() && !questions.stalls && options.group_by == "function";
  questions.summary = is_plain;
  const auto report_on = [&](const Selection& part) {
    Report made = make_grouped_report(part, options.group_by, questions);
    if (options.sort == "total") sort_by_total(made);
    return made;
  };
  const Selection selection = refinement.select(profile);
  Report result = report_on(selection);
  show_warnings(notices_of(result.diagnostics, result.losses, profile.sample_count()));
  result.diagnostics = worded(std::move(result.diagnostics), with_advice);
  const SourceLookup source_of = sources_of_report(profile, options, frontend);
  // The lines of one function or file are chosen by their cost, and not by the terminal's height.
  const std::size_t rows =
      questions.lines_of.empty() ? result_rows(table) : table.top.value_or(SIZE_MAX);
  if (table.json) {
    print_result(report_json(result, rows));
    return 0;
  }

  // CPU time and wall time cannot be added up, so each gets its own tables.
  const bool is_about_one_thing =
      !questions.callers_of.empty() || !questions.lines_of.empty() || questions.stalls;
  const std::vector<Selection> others =
      is_about_one_thing ? std::vector<Selection>() : selection.threads_in_other_metrics();
  // The shell's prompt takes a line of the screen.
  const std::size_t screen =
      std::max(lines_of_terminal(STDOUT_FILENO).value_or(0), kLinesOfAScreen);
  const std::size_t lines = screen / (others.size() + 1) - 1;
  const auto text_of = [&](const Report& part) {
    return is_plain && !table.full && !table.top
               ? summary_text(part, lines, result_style(table), source_of)
               : report_table(part, rows, result_style(table), source_of);
  };
  print_result(text_of(result));
  for (const Selection& other : others) print_result('\n' + text_of(report_on(other)));
  return 0;
}

}  // namespace stackwire::cli
