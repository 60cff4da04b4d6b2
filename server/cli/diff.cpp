#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/query/diff.h"
#include "server/cli/files.h"
#include "server/cli/options.h"
#include "server/cli/refinement.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {

int diff(const DiffOptions& options) {
  const Refinement refinement(options.input);
  const Profile before = refinement.rewrite(read_input(options.before, options.input));
  const Profile after = refinement.rewrite(read_input(options.after, options.input));
  const auto select = [&](const Profile& profile, const std::string& path) {
    try {
      Selection selection = refinement.select(profile);
      for (const std::string& notice : selection.notices())
        log(LogLevel::warning, fmt::format("{}: {}", path, notice));
      return selection;
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", path, error.what()));
    }
  };
  const Selection earlier = select(before, options.before);
  const Diff result = make_diff(earlier, select(after, options.after));
  show_warnings(result.warnings);
  print_result(options.json ? diff_json(result, options.top) : diff_table(result, options.top));
  if (!options.fail_above) return 0;
  // A recording that failed must not pass for a program that got faster.
  if (result.total.after == 0) throw Error(options.after + ": it has no busy time to compare");
  if (result.total.before == 0) throw Error(options.before + ": it has no busy time to compare");
  const std::optional<std::string> regression = find_regression(result, *options.fail_above);
  if (regression) log(LogLevel::error, *regression);
  return regression ? 1 : 0;
}

}  // namespace stackwire::cli
