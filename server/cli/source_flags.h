#pragma once

#include <CLI/CLI.hpp>

#include "server/cli/options.h"

namespace stackwire::cli {

/// The flags that name sources and say how they are sampled. `program` is what follows "--".
void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program);

}  // namespace stackwire::cli
