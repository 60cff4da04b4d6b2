#include "profile/query/report.h"
#include "server/cli/debuginfod.h"
#include "server/cli/files.h"
#include "server/cli/options.h"
#include "server/cli/refinement.h"
#include "server/cli/terminal.h"
#include "server/system/local_sources.h"

namespace stackwire::cli {

int report(const ReportOptions& options) {
  const Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(read_inputs(options.input));
  Report result =
      make_grouped_report(refinement.select(profile), options.group_by, options.questions);
  if (options.sort == "total") sort_by_total(result);
  show_warnings(notices_of(result.warnings, result.losses));
  const std::size_t rows = result_rows(options.table);
  const auto source_of = [&](const std::string& url) {
    const std::optional<std::string> text = find_source(url, options.source_roots);
    return text ? text : download_source(profile, url);
  };
  print_result(options.table.json
                   ? report_json(result, rows)
                   : report_table(result, rows, result_style(options.table), source_of));
  return 0;
}

}  // namespace stackwire::cli
