#include <fmt/core.h>
#include <deque>

#include "profile/base/error.h"
#include "server/app/input_files.h"
#include "server/app/profile_output.h"
#include "server/app/refinement.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/gate.h"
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
      if (options.are_runs || options.gate.fail_above) check_not_empty(selection, path);
      measurements.push_back(measurements_of(selection, options.input.filter));
    }
  }

  std::deque<Profile> profiles;
  std::vector<Selection> selections;
  std::vector<Measurements> measurements;
};

}  // namespace

int diff(const DiffOptions& options) {
  const app::Refinement refinement(options.input);
  const DiffSide before(options.before, options, refinement);
  const DiffSide after(options.after, options, refinement);
  const Assessment assessment = assess(before.measurements, after.measurements,
                                       options.are_runs ? TestKind::welch : TestKind::none,
                                       options.gate.fail_above.value_or(kUsualLimit));
  app::warn_of_other_metrics(after.selections.front(), log);
  print_comparison(explain(assessment, before.selections, after.selections), options.gate);
  return gate_status(assessment, options.gate);
}

}  // namespace stackwire::cli
