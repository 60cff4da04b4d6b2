#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/query/diff.h"
#include "server/cli/files.h"
#include "server/cli/options.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {

int diff(const DiffOptions& options) {
  const Refinement refinement = load_refinement(options.input);
  const auto load = [&](const std::string& path) {
    Profile profile = refine(read_input(path, options.input), refinement);
    for (const std::string& notice : profile.notices())
      log(LogLevel::warning, fmt::format("{}: {}", path, notice));
    return profile;
  };
  const Profile before = load(options.before);
  const Diff result = make_diff(before, load(options.after));
  print_result(options.json ? diff_json(result, options.top) : diff_table(result, options.top));
  if (!options.fail_above) return 0;
  // A recording that failed must not pass for a program that got faster.
  if (result.busy.after == Duration{})
    throw Error(options.after + ": it has no busy time to compare");
  if (result.busy.before == Duration{})
    throw Error(options.before + ": it has no busy time to compare");
  const std::optional<std::string> regression = find_regression(result, *options.fail_above);
  if (regression) log(LogLevel::error, *regression);
  return regression ? 1 : 0;
}

}  // namespace stackwire::cli
