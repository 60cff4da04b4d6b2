#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "profile/base/time.h"
#include "server/cli/commands/commands.h"

/// The groups of flags that commands are made of.
namespace stackwire::cli {

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description);
void add_refinement(CLI::App& command, InputOptions& input);
void add_native_input(CLI::App& command, InputOptions& input);
/// Adds the reading and filter options and the FILE arguments. Returns the FILE option.
CLI::Option* add_input(CLI::App& command, InputOptions& input);
void add_table_options(CLI::App& command, TableOptions& table);
void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what);
/// Returns the option that names the file.
CLI::Option* add_output(CLI::App& command, OutputOptions& output);
/// The questions that `report` answers beside its list of functions.
void add_questions(CLI::App& command, ReportOptions& report);
void add_server(CLI::App& command, http::ServerOptions& server);

/// A number that is not negative, then `us`, `ms`, `s`, `m` or `h`. A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// A number that is not negative, with or without `%`, as a share: "10%" is 0.1.
std::optional<double> parse_percentage(std::string_view text);

/// The flags that say how a program is sampled.
void add_sampling(CLI::App& command, SourceOptions& sources);

/// The flags that name sources and say how they are sampled. `program` is the command to run,
/// which is read only when the command line has been parsed.
void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program);

}  // namespace stackwire::cli
