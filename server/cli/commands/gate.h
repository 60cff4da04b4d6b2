#pragma once

#include "profile/query/comparison.h"
#include "server/cli/commands/commands.h"

/// What `diff` and `compare` share.
namespace stackwire::cli {

/// Throws `Error` if the selection has no cost, because a recording that failed must not pass for a
/// program that got faster. `name` says whose it is.
void check_not_empty(const Selection& run, std::string_view name);

void print_comparison(Comparison comparison, const GateOptions& options);

/// The exit status. It logs why that is not 0.
int gate_status(const Assessment& assessment, const GateOptions& options);

}  // namespace stackwire::cli
