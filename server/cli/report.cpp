#include "profile/query/report.h"
#include "server/cli/files.h"
#include "server/cli/options.h"
#include "server/cli/refinement.h"
#include "server/cli/terminal.h"

namespace stackwire::cli {

int report(const ReportOptions& options) {
  const Refinement refinement(options.input);
  const Profile profile = refinement.rewrite(read_inputs(options.input));
  const Report result = make_grouped_report(refinement.select(profile), options.group_by);
  show_warnings(notices_of(result.warnings, result.losses));
  print_result(options.json ? report_json(result, options.top) : report_table(result, options.top));
  return 0;
}

}  // namespace stackwire::cli
