#pragma once

#include "profile/query/comparison.h"
#include "server/cli/commands/commands.h"

/// Output and exit status for `diff` and `compare`.
namespace stackwire::cli {

/// Throws `Error` if the selection has no cost, so that a failed recording is not mistaken for a
/// faster program. `name` identifies the run in the message.
void check_not_empty(const Selection& run, std::string_view name);

void print_comparison(Comparison comparison, const GateOptions& options);

/// Returns the exit status for --fail-above, and logs the regression if there is one.
int gate_status(const Assessment& assessment, const GateOptions& options);

}  // namespace stackwire::cli
