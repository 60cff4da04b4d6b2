#include "profile/query/report.h"
#include "server/cli/files.h"
#include "server/cli/options.h"

namespace stackwire::cli {

int report(const ReportOptions& options) {
  const Report result = make_grouped_report(load_files(options.input), options.group_by);
  print_result(options.json ? report_json(result, options.top) : report_table(result, options.top));
  return 0;
}

}  // namespace stackwire::cli
