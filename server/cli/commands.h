#pragma once

#include "server/cli/options.h"

namespace stackwire::cli {

// Each returns the exit status, or throws an `Error`, which is status 1.
int serve(const ServeOptions& options);
int record(const RecordOptions& options);
int convert(const ConvertOptions& options);
int report(const ReportOptions& options);
int diff(const DiffOptions& options);

}  // namespace stackwire::cli
