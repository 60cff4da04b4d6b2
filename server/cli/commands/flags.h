#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "profile/base/time.h"
#include "server/cli/commands/commands.h"

/// Groups of options that several commands share.
namespace stackwire::cli {

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description);
void add_refinement(CLI::App& command, InputOptions& input);
void add_native_input(CLI::App& command, InputOptions& input);
/// Adds the reading and filter options and the FILE arguments. Returns the FILE option.
CLI::Option* add_input(CLI::App& command, InputOptions& input);
void add_table_options(CLI::App& command, TableOptions& table);
void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what);
/// Adds the output options. Returns the --output option.
CLI::Option* add_output(CLI::App& command, OutputOptions& output);
/// Adds the options that choose what `report` shows, such as --tree and --callers.
void add_questions(CLI::App& command, ReportOptions& report);
void add_port(CLI::App& command, http::ServerOptions& server);
void add_server(CLI::App& command, http::ServerOptions& server);

/// Parses a non-negative number followed by `us`, `ms`, `s`, `m` or `h`. The default unit is
/// seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// Parses a non-negative percentage, with or without `%`, into a fraction: "10%" gives 0.1.
std::optional<double> parse_percentage(std::string_view text);

/// Adds the options that control how a program is sampled.
void add_sampling(CLI::App& command, SourceOptions& sources);

/// Adds the options that name sources, and the sampling options. `program` is the command to run.
/// It is read only after the command line has been parsed.
void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program);

}  // namespace stackwire::cli
