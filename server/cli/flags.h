#pragma once

#include <CLI/CLI.hpp>

#include "server/cli/options.h"

/// The groups of flags that commands are made of.
namespace stackwire::cli {

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description);
void add_refinement(CLI::App& command, InputOptions& input);
void add_native_input(CLI::App& command, InputOptions& input);
/// The two above, and the files, which it returns.
CLI::Option* add_input(CLI::App& command, InputOptions& input);
void add_table_options(CLI::App& command, bool& json, std::size_t& top);
void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what);
void add_output(CLI::App& command, OutputOptions& output);
void add_server(CLI::App& command, http::ServerOptions& server);

}  // namespace stackwire::cli
